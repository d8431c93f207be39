"""The paper's eight attacks (appendix B.2), batched and in pixel units."""

from .functions import PAPER_ATTACKS, Attack, attack
from .gradient import GradientAttack
from .minimal import CarliniWagner, ElasticNet

__all__ = ["PAPER_ATTACKS", "Attack", "CarliniWagner", "ElasticNet", "GradientAttack", "attack"]
