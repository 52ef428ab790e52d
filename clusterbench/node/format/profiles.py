"""What the command and a node agree on about profiles."""

PERF = "perf"  # as the value of `profile`; any other is a launcher of the user's own
PROFILES = "Profiles"  # the folder in the run directory
OUTCOME = "clusterbench-profile: "  # starts the line of JSON that a node prints for each point
