"""Plain versions of the subset searches."""
