"""Processes, signals, CPUs and GPUs of the machine that the worker runs on."""
