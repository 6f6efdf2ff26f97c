"""Plain versions of the Relief family."""
