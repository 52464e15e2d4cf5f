"""Cordon runs Claude browser jobs on portals that have no API, inside limits that hold."""
