"""Every key of a config, with its type and default."""
