"""Batches, schedules and workers."""
