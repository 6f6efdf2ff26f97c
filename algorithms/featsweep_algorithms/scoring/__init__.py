"""Cross-validated scores of feature subsets."""
