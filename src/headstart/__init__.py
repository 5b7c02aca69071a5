"""Transfer learning for small reinforcement-learning policies."""
