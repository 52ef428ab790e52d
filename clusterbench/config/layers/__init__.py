"""Site files, includes, suites and defaults, each laid over the one before."""
