"""Measuring a classifier's error under corruption and attack."""

from ..files.classifier import Classifier
from ..files.models import load_classifier
from .adversarial import robust_accuracy
from .batches import error_rate, mean_iou
from .chart import save_chart
from .comparison import compare, paired_differences
from .corruptions import TEST_CORRUPTIONS, VALIDATION_CORRUPTIONS
from .own_images import corrupt_and_evaluate
from .report import Report
from .stored import evaluate

__all__ = [
    "TEST_CORRUPTIONS",
    "VALIDATION_CORRUPTIONS",
    "Classifier",
    "Report",
    "compare",
    "corrupt_and_evaluate",
    "error_rate",
    "evaluate",
    "load_classifier",
    "mean_iou",
    "paired_differences",
    "robust_accuracy",
    "save_chart",
]
