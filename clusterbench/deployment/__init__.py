"""From a config to a run directory: preflight, planning, shipping and publishing."""
