"""From rows to a line: each solver pairs an objective with a step rule and runs the one loop."""
