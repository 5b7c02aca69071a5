"""Curves that other tools logged."""
