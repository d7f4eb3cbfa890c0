"""Reasons, comparable sales, ratio studies and residuals: numbers only."""
