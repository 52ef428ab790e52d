"""The answers of a run, or of two, put together: the exit status, the outline and the files."""
