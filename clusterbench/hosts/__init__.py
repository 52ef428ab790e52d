"""Hosts run argument lists and move files, here or over SSH."""
