"""Sources of differences: the protocol, and the built-in sources that have settings."""

from .adversarial import Adversarial
from .base import DifferenceSource
from .borrowed import Colours
from .spectral import Bands
from .translated import Translated

__all__ = ["Adversarial", "Bands", "Colours", "DifferenceSource", "Translated"]
