"""Learned mappings: which input and action is which, from random play in both tasks and without their names."""

from headstart.mappings.search.mappings import Matches, match, search

__all__ = ["Matches", "match", "search"]
