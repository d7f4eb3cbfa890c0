"""Fitted transforms: from a typed table to the columns that learners use."""
