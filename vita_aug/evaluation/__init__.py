"""Measuring a classifier's error under corruption and attack."""

from .adversarial import robust_accuracy
from .chart import save_chart
from .corruptions import TEST_CORRUPTIONS, VALIDATION_CORRUPTIONS
from .report import Report, compare
from .scoring import corrupt_and_evaluate, error_rate, evaluate, mean_iou

__all__ = [
    "TEST_CORRUPTIONS",
    "VALIDATION_CORRUPTIONS",
    "Report",
    "compare",
    "corrupt_and_evaluate",
    "error_rate",
    "evaluate",
    "mean_iou",
    "robust_accuracy",
    "save_chart",
]
