"""Named recipes: the TOML files in this folder, and the user's own in the same form."""
