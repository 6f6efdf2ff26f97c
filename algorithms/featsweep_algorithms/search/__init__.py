"""Searches over feature subsets."""
