"""The run directory's files, as both the nodes and the command read and write them."""
