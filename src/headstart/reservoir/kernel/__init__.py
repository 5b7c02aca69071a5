"""Compiled code that plays many episodes at once, one in each SIMD lane."""
