"""A command, run at every point of a sweep."""
