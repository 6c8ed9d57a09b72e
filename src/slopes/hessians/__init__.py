"""Rows with their moments, and the Hessian that those give: written out, or left in the rows."""
