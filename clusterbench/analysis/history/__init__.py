"""Many runs in the order of time: where each series changed its level, and whether it is worse now."""
