"""The host's side of the gate: which action caused a request, and what became of it."""
