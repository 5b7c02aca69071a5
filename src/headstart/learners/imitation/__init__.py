"""Learning to act like a policy that was trained elsewhere."""
