"""Choosing by held-out error: folds, penalty paths and the one-standard-error rule."""
