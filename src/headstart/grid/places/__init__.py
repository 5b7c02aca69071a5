"""Recognising a place: whether the cells seen so far belong to a source, and how that source lies."""
