"""Summaries, comparisons and slow nodes: pure functions of what a run measured."""
