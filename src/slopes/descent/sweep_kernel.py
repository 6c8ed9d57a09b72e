"""Coordinate sweeps, compiled."""

from slopes.compute.jit import compiled
from slopes.descent import sweep as plain

sweep = compiled("contract")(plain.sweep)
