"""Starting a run's rounds, following them, and saying where they stand."""
