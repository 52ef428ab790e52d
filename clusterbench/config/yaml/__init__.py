"""YAML as text, lists and mappings that remember their file and line."""
