"""Whole jobs, as Python functions. The commands only call them."""
