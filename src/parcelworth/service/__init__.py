"""The valuation service and its look-up page."""
