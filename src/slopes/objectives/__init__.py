"""Losses and penalties: their value, their gradient, and how far a point is from their minimum."""
