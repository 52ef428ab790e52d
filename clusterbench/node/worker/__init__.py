"""Claiming tasks, retrying them elsewhere, and queuing the next round."""
