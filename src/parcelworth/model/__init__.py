"""The fitted Model, its card and its file."""
