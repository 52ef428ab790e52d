"""Which points a benchmark has, and what its placeholders stand for at each."""
