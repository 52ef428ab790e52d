"""What a benchmark can ask. Each question is a folder, and a line in `registry.py`."""
