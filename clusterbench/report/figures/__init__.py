"""The charts of each kind of finding."""
