"""YAML with line numbers, turned into one typed, frozen Config."""
