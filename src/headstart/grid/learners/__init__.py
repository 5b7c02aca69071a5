"""Walking on a map that is discovered on the way: by planning, or by Q-learning."""
