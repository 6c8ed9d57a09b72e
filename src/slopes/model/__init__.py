"""The one route from data to a `Model`, and what else travels it: groups, comparisons, descents."""
