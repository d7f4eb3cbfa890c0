"""Models that estimate a value, each behind one small protocol."""
