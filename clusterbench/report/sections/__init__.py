"""What a report says. `run` and `two_runs` each put an outline together from the other modules' sections."""
