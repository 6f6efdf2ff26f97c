"""What every selector shares: tables, targets, executors and base classes."""
