"""Finding a translator by name."""

from pathlib import Path

from .hub import download
from .storage import read_translator
from .translator import Translator

BUNDLED = Path(__file__).parent.parent / "bundled"
HUB_PREFIX = "hf-hub:"
RESTYLER = "unet.restyler"
LARGEST_SMALL_SIDE = 96


def list_translators() -> list[str]:
    """The names of the translators that ship with the package, as "arch.tag"."""
    return sorted(config.parent.name for config in BUNDLED.glob("*/config.json"))


def bundled_for_size(height: int, width: int) -> str:
    return "unet.cifar10" if min(height, width) <= LARGEST_SMALL_SIDE else "unet.photos"


def load_translator(name: str | Path) -> Translator:
    """A frozen translator from a bundled name, a folder or `"hf-hub:org/repo@revision"`."""
    if isinstance(name, str) and name.startswith(HUB_PREFIX):
        return read_translator(Translator, download(name.removeprefix(HUB_PREFIX)), shown_as=name)
    if name in list_translators():
        return read_translator(Translator, BUNDLED / name)
    folder = Path(name).expanduser()
    if not folder.is_dir():
        raise ValueError(
            f"No translator {str(name)!r}: it is not a folder, nor one of {list_translators()}. "
            f"For a Hub repository, write '{HUB_PREFIX}org/repo'."
        )
    return read_translator(Translator, folder)
