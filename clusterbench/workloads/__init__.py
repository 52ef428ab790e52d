"""Workloads split a config into tasks and read their results back."""
