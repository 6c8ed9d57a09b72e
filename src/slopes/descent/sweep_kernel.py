"""Coordinate sweeps, compiled."""

from slopes.descent import sweep as plain
from slopes.jit import compiled

sweep = compiled("contract")(plain.sweep)
