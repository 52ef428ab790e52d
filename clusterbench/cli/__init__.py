"""Arguments, progress and exit codes."""
