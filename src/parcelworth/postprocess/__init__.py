"""How an estimate becomes a final value, range and flags. `steps.py` has the list."""
