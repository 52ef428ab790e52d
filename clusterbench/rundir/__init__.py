"""A run directory, here or over SSH: what is planned in it, and how far that has come."""
