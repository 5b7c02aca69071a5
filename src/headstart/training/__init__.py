"""One run: its budget, its held-out tests and its checkpoint."""
