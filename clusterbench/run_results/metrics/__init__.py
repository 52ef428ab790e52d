"""Reading metrics and checks from a measurement's saved output."""
