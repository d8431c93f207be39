"""The policies of "Challenges of Adversarial Image Augmentations", batched.

Their operations include brightness and contrast, so they are for clean error, not for robustness.
"""

from .policies import HardestOf, LearnedPolicy, RandomPolicy
from .space import OPERATIONS

__all__ = ["OPERATIONS", "HardestOf", "LearnedPolicy", "RandomPolicy"]
