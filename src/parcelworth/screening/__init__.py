"""Which sales are market evidence."""
