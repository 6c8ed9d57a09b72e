"""The public results."""

from __future__ import annotations

from slopes.results.comparison import ComparisonResult
from slopes.results.descent import DescentResult
from slopes.results.fit import FitResult
from slopes.results.groups import GroupResults

Model, Groups, Comparison, Descent = FitResult, GroupResults, ComparisonResult, DescentResult
