"""Compiled loops over rows and their levels. Each has a plain twin where it is called."""

from __future__ import annotations
