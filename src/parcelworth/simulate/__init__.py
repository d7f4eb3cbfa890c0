"""Simulated sales and assessment rolls, with known effects."""

from parcelworth.simulate.files import write_roll, write_sales
from parcelworth.simulate.roll import Roll, simulate_roll
from parcelworth.simulate.town import Town, simulate_sales

__all__ = ["Roll", "Town", "simulate_roll", "simulate_sales", "write_roll", "write_sales"]
