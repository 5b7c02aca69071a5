"""What is kept of source maps, and how it is made from them."""

from headstart.grid.dictionary.atoms import KIND, Dictionary

__all__ = ["KIND", "Dictionary"]
