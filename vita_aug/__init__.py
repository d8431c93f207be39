"""VITA data augmentation: train vision models that hold up under corruption."""

from . import policies
from .batch import Batch
from .curriculum import Curriculum
from .objectives import jsd_loss
from .recipes import RECIPES, Recipe
from .sources.base import Source
from .sources.difference import Difference
from .transforms import MultiSourceBatch, VitaTransform
from .translators import Translator, list_translators, load_translator

__version__ = "0.1.0"

__all__ = [
    "RECIPES",
    "Batch",
    "Curriculum",
    "Difference",
    "MultiSourceBatch",
    "Recipe",
    "Source",
    "Translator",
    "VitaTransform",
    "jsd_loss",
    "list_translators",
    "load_translator",
    "policies",
]
