"""Who may let a write leave, what they are shown, and what becomes of it."""
