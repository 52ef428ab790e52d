"""Running one measurement, with all that it needs around it."""
