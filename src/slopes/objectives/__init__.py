"""Objectives whose cost and gradient are read from the rows, a pass for each point."""
