"""The steps of named recipes. Each passes over a name that the table lacks."""
