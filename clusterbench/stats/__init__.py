"""Series, summaries, rank tests, checkpoints and scores against like hardware, as pure functions."""
