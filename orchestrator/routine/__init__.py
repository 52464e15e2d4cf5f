"""Steps: a job without a model."""
