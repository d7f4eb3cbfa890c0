"""What each column is, and which sales can be trusted."""
