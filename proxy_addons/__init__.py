"""The gate: the one way out of a run's container."""
