"""A sample supplier portal, and the job that `cordon demo` runs on it."""
