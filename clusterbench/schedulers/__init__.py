"""Schedulers submit, list and cancel the workers."""
