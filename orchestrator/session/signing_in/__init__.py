"""Getting a run signed in, from the vault or by hand."""
