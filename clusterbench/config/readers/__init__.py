"""Ready-made metrics and checks for well-known benchmarks: one YAML file for each, in the language of a config."""
