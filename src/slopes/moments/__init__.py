"""Gathering, merging and whitening the moments of rows."""
