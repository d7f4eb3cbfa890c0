"""Simulated sales and assessment rolls, with known effects."""
