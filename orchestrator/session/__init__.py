"""Puts one run together from the rooms below."""
