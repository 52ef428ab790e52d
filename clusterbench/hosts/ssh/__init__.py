"""A host behind SSH: one byte pipe to a Python at the far end, which is sent its code and then answers calls."""
