"""Formulas and filters: from text to a tree, and from the tree and some columns to numbers."""
