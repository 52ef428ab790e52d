"""Many runs through time: steps, drifts and gaps, with their outline and files."""
