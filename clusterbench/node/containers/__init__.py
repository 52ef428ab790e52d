"""Container runtimes. A new one is a class here and a line in `registry.py`."""
