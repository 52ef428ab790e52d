"""Tensile tuning: split its configs into shards, and merge the logic files that the shards produce."""
