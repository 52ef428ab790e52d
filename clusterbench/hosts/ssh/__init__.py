"""A host that is reached over SSH. A small RPC server is sent to a Python there, and answers our calls."""
