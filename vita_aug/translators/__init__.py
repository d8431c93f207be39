"""Translators: their networks, folders and training."""

from .loading import list_translators, load_translator
from .networks import Architecture
from .translator import Translator

__all__ = ["Architecture", "Translator", "list_translators", "load_translator"]
