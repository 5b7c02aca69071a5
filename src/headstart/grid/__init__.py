"""Maps with cell costs and walls, and transfer between them through a dictionary of patches."""
