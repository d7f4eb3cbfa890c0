"""Simulated sales and assessment rolls, with known effects."""

from parcelworth.simulate.town import Town, simulate_sales

__all__ = ["Town", "simulate_sales"]
