"""Plain versions of the entropy measures, the entropy tree and mRMR."""
