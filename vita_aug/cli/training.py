"""What `vita-aug train` does."""

import shutil
import tempfile
from argparse import Namespace
from contextlib import suppress
from pathlib import Path
from typing import Any

from ..files.grids import is_drawing
from ..files.images import SquareImages, find_images
from ..precision import default_device
from ..translators import Architecture, load_translator
from ..translators.loading import LARGEST_SMALL_SIDE, bundled_for_size
from ..translators.storage import CONFIG, FILES, WEIGHTS, check_destination
from ..translators.training.census import MOST_HELD_OUT, Census
from ..translators.training.loop import SAMPLES, saved_run, train_translator
from ..translators.training.pairs import VicinalSet
from ..translators.training.settings import TrainingSettings
from ..translators.training.verdict import judge
from .inputs import survey
from .scoring import chosen_classifier

PERTURBATION_BYTES = 3_450_000  # with the default weights, a translator stays under 4 MB


def _training_images(folder: Path, out: Path, is_new: bool) -> list[Path]:
    """Those in `folder`, less what this program drew. `out` may lie inside it."""
    paths, inside = [path for path in find_images(folder) if not is_drawing(path)], out.resolve()
    if not paths:
        raise ValueError(f"{folder} holds no image but pictures that vita-aug drew.")
    outside = [path for path in paths if inside not in path.resolve().parents]
    if not outside or (is_new and len(outside) < len(paths)):
        raise ValueError(
            f"--out {out} holds the images, or some of them. Choose a folder of its own."
        )
    return outside


def _settings(args: Namespace, size: int, steps: int) -> TrainingSettings:
    is_small = size <= LARGEST_SMALL_SIDE
    stride = args.stride or (2 if is_small else 4)
    return TrainingSettings(
        Architecture(args.architecture, args.width, stride=stride, latent=args.latent),
        gan_loss=args.gan_loss,
        discriminator=args.discriminator,
        steps=steps,
        batch_size=args.batch_size or (32 if is_small else 4),
        l1_weight=args.l1_weight,
        difference_strength=args.difference_strength,
        seed=args.seed,
    )


def _vicinal_set(args: Namespace, images: SquareImages) -> tuple[VicinalSet, str]:
    """What to learn from, and where its perturbations come from."""
    if not args.model:
        return VicinalSet.from_bundled(images), f"{bundled_for_size(images.size, images.size)}'s"
    model, statistics = chosen_classifier(args)
    count = args.attacked or max(min(PERTURBATION_BYTES // (3 * images.size**2), 1120), 8)
    data = VicinalSet.from_attacks(images, model, count, seed=args.seed, **statistics)
    kind = "The" if args.keep_perturbations else "Noise with the spectra of the"
    return data, f"{kind} paper's attacks on {args.model}"


def _keep_previous(out: Path, work: Path) -> None:
    """Without its checkpoint, a translator that is replaced could not be made again."""
    work.mkdir(exist_ok=True)
    kept = tempfile.mkdtemp(dir=work, prefix="replaced-")
    for name in FILES:
        with suppress(FileNotFoundError):
            shutil.copy(out / name, kept)
    print(f"{out} has no checkpoint, so training starts anew. Its translator is kept in {kept}")


def _earlier_credit(out: Path) -> str:
    """So that a run which is given more steps keeps its images' source and licence."""
    try:
        return str(load_translator(out).about.get("data", "")).partition(" pixels. ")[2]
    except ValueError, OSError:  # it was interrupted before it saved a translator
        return ""


def train(args: Namespace) -> None:
    if not args.model and (args.weights or args.mean or args.std):
        raise ValueError("--weights, --mean and --std describe a classifier: name it with --model.")
    out, work = args.out, args.out / "training"
    if out.exists() and not out.is_dir():
        raise FileExistsError(f"--out {out} is a file. Choose a folder.")
    check_destination(out)
    saved, has_translator = saved_run(work), (out / CONFIG).exists()
    if not saved and not has_translator and (out / WEIGHTS).exists():
        raise FileExistsError(
            f"{out} has a {WEIGHTS} but no checkpoint to resume from. Choose another folder."
        )
    paths = _training_images(args.folder, out, is_new=not saved and not has_translator)
    usual: dict[str, Any] = {"size": [survey(paths)], "steps": TrainingSettings.steps}
    if saved:
        usual |= saved["settings"]
    size = args.size or usual["size"][0]
    settings = _settings(args, size, args.steps or usual["steps"])
    census = Census.of(SquareImages(paths, size)).holding_out(saved)
    known, held_out = census.split(paths)
    if not known:
        raise ValueError(f"{args.folder} holds only the images that the run in {out} held out.")
    print(
        f"Training on {len(known)} images at {size} pixels, on {default_device()}; "
        f"{len(held_out)} held out"
    )
    data, origin = _vicinal_set(args, SquareImages(known, size))
    if has_translator and not saved:
        _keep_previous(out, work)
    translator = train_translator(
        data,
        settings,
        work=work,
        census=census,
        keep_samples=args.keep_samples,
        keep_perturbations=args.keep_perturbations,
    )
    credit = _earlier_credit(out) if saved and args.credit is None else args.credit or ""
    translator.about |= {
        "data": f"{len(paths)} images at {size} pixels. {credit}".strip(),
        "held_out": len(held_out),
        "perturbations": origin,
    }
    translator.save_pretrained(out)
    print(f"Saved the translator in {out}")
    if (work / SAMPLES).exists():
        print(f"{work / SAMPLES} shows your images: leave it out when you share the folder.")
    judged = SquareImages(held_out or known[:: -(-len(known) // MOST_HELD_OUT)], size)
    print(judge(translator, judged, data, is_held_out=bool(held_out)))
