"""What runs on the nodes. Python 3.9 and its standard library only: it is copied into each run directory."""
