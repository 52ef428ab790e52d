"""What to measure next in a steered run, as pure functions of the results so far."""
