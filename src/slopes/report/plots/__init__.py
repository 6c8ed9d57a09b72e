"""Figures, and the pages that hold them. Everything that uses Matplotlib is here."""

from slopes.report.plots.settings import import_matplotlib

import_matplotlib()
