"""Fixed effects: taking them out of the rows, which leaves an ordinary fit."""

from __future__ import annotations
