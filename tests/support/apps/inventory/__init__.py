"""A Django project of one application. It runs in a process of its own."""
