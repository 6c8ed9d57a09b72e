"""The loop, the rules that choose its steps, and the objectives that need no rows.

Start with `loop.py`, then `rules.py`. `recording.py` runs the same rules for the classroom.
"""
