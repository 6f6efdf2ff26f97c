"""From command-line overrides to checked jobs."""
