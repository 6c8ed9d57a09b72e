"""The one pipeline from rows to a result, and the jobs on top of it. Start with `pipeline.py`."""
