"""Which images a run is on, as checksums from which none can be read back."""

import hashlib
import zlib
from collections import Counter
from collections.abc import Iterable, Sequence
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

import torch

from ...files.images import SquareImages

MOST_HELD_OUT = 64
# Bad files get deleted, but a much smaller set is another set.
LARGEST_SHARE_REMOVED = 0.1
IMAGES_IN_OLD_CHECKSUM = 64

Images = torch.Tensor | Sequence[torch.Tensor]
"""uint8 `(3, H, W)` images of one size. A sequence may read them from disk as it is indexed."""


def checksum(tensors: Iterable[torch.Tensor]) -> str:
    total = 0
    for tensor in tensors:
        total = zlib.crc32(tensor.detach().cpu().float().numpy().tobytes(), total)
    return f"{total:08x}"


def _fingerprint(image: Path | torch.Tensor) -> int:
    content = image.read_bytes() if isinstance(image, Path) else image.cpu().numpy().tobytes()
    return int.from_bytes(hashlib.blake2b(content, digest_size=7).digest())


@dataclass(frozen=True)
class Census:
    fingerprints: list[int]
    """One for each image, whatever its file is called."""
    held_out: frozenset[int] = frozenset()
    """Those of the images that are not trained on."""

    @classmethod
    def of(cls, images: Images) -> Census:
        if not isinstance(images, SquareImages):
            return cls([_fingerprint(image) for image in images])
        # The files, because their pixels vary with the decoder's version.
        with ThreadPoolExecutor() as pool:
            return cls(list(pool.map(_fingerprint, images.paths, buffersize=64)))

    def holding_out(self, saved: dict[str, Any] | None) -> Census:
        """With the images held out that the `saved` run held out, or else a tenth.

        Copies of one image are on the same side.
        """
        if saved:
            return replace(self, held_out=frozenset(saved.get("held_out", ())))
        distinct = sorted(set(self.fingerprints))
        count = min(-(-len(distinct) // 10), MOST_HELD_OUT) if len(distinct) > 2 else 0
        return replace(self, held_out=frozenset(distinct[:count]))

    def split[Item](self, items: Sequence[Item]) -> tuple[list[Item], list[Item]]:
        """Of one item for each image: those to train on, and one of each that is held out."""
        pairs = list(zip(self.fingerprints, items, strict=True))
        held_out = {key: item for key, item in pairs if key in self.held_out}
        return [item for key, item in pairs if key not in held_out], list(held_out.values())

    def facts(self) -> dict[str, Any]:
        return {"fingerprints": torch.tensor(self.fingerprints), "held_out": sorted(self.held_out)}

    def removed_since(self, saved: dict[str, Any], images: Images, path: Path) -> int:
        """How many of the `saved` run's images are gone. Any other change is refused."""
        if "fingerprints" in saved:
            before, now = Counter(saved["fingerprints"].tolist()), Counter(self.fingerprints)
            new, gone = (now - before).total(), (before - now).total()
            if not new and gone <= max(LARGEST_SHARE_REMOVED * before.total(), 1):
                return gone
            change = f"by the images' checksums, {new} are new or changed and {gone} are gone"
        elif _matches_old_checksum(saved["settings"], images):
            return saved["settings"]["images"] - len(images)
        else:
            change = "the images' checksum differs"
        raise ValueError(
            f"{path} is from a run on other images ({change}). Restore those to resume it, or "
            "choose another output folder."
        )


def _matches_old_checksum(settings: dict[str, Any], images: Images) -> bool:
    """The first release summed evenly spread images. One may since be gone from any gap."""
    count = settings.get("images", 0)
    gone = count - len(images)
    if gone not in (0, 1):
        return False
    rows = range(0, count, -(-count // IMAGES_IN_OLD_CHECKSUM))
    for gap in range(1, len(rows) + 1) if gone else [0]:
        moved = [row - gone * (place >= gap) for place, row in enumerate(rows)]
        if moved[-1] < len(images):
            found = checksum(images[row] for row in moved)
            if found == settings["the images' checksum"]:
                return True
    return False
