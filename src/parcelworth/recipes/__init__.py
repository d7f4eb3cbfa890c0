"""The published methods, their parts and answer files; and users' recipes in the same form."""
