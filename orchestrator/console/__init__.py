"""The web console, and the JSON API under it. Nothing here is imported until one is asked for."""
