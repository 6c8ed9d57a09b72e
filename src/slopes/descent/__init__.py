"""The one loop, the rules that choose its steps, and what can be said of a run.

Start with `loop.py`, then `rules.py`.
"""
