"""Errors, random streams, storage and the run record, which every floor shares."""
