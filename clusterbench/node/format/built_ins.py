"""The metrics that a node records by itself. A record, a config and results.json all call them by these names."""

# With their units. Lower is better for each.
BUILT_IN_METRICS = {
    "seconds": "s",
    "cpu_seconds": "s",  # of the command and all of its children
    "peak_memory": "B",  # of the largest of those processes
    "service_cpu_seconds": "s",  # of all of the service's processes, while the command runs
    "service_peak_memory": "B",  # of those together
}
USAGE = tuple(name for name in BUILT_IN_METRICS if name != "seconds")  # these cannot always be known
SERVICE_METRICS = frozenset(name for name in USAGE if name.startswith("service_"))
ON_REQUEST = SERVICE_METRICS | {"peak_memory"}  # they cost time, and so are sure to be recorded only where named
