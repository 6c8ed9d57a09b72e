"""Choosing by held-out error: folds, a penalty's strength, and leaving out each row."""
