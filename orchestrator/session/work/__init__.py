"""A job's work inside a session, by steps or by Claude, and its result."""
