"""A person in a run: asked a question, or holding the page."""
