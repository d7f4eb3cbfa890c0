"""Simulated sales and assessment rolls, with known effects."""

from parcelworth.simulate.files import is_simulated, write_roll, write_sales
from parcelworth.simulate.roll import Roll, simulate_roll
from parcelworth.simulate.town import Town, simulate_sales

__all__ = [
    "Roll",
    "Town",
    "is_simulated",
    "simulate_roll",
    "simulate_sales",
    "write_roll",
    "write_sales",
]
