"""Each is given a task, a starting policy and a budget, and returns a policy."""
