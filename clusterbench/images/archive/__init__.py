"""Image files: read the one that a user gives, and write the one that the nodes load."""
