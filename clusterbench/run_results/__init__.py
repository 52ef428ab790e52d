"""The one model of a run's results, and loading it from a run directory."""
