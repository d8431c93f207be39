"""Measuring a classifier's error under corruption."""

from .chart import save_chart
from .corruptions import TEST_CORRUPTIONS, VALIDATION_CORRUPTIONS
from .report import Report, compare
from .scoring import corrupt_and_evaluate, error_rate, evaluate

__all__ = [
    "TEST_CORRUPTIONS",
    "VALIDATION_CORRUPTIONS",
    "Report",
    "compare",
    "corrupt_and_evaluate",
    "error_rate",
    "evaluate",
    "save_chart",
]
