"""What `vita-aug preview`, `list` and `push` do."""

from argparse import Namespace

import torch

from ..files.grids import is_drawing, save_drawing
from ..files.images import SquareImages, find_images
from ..files.outputs import check_output, is_same_file
from ..translators import list_translators, load_translator
from ..translators.storage import PREVIEW, holds_translator
from .inputs import survey
from .preview import preview as draw_preview

MOST_PREVIEWED = 8


def preview(args: Namespace) -> None:
    out = args.out
    target = out.resolve()
    if target.name == PREVIEW and holds_translator(target.parent):
        raise ValueError(
            f"{out} is the picture on a translator's card, which is shared with it and would "
            "show your images. Choose another --out."
        )
    folders = [given for given in args.images if given.is_dir()]
    paths = [given for given in args.images if not given.is_dir()]
    found = [path for folder in folders for path in find_images(folder)]
    if is_drawing(out):  # an earlier preview, which may lie among the images
        found = [path for path in found if not is_same_file(path, out)]
        check_output(out, paths)
    else:
        check_output(out, [*args.images, args.translator])
    if not (paths := paths + found):
        raise ValueError(f"{folders[0]} holds no image but {out}.")
    paths = paths[:: -(-len(paths) // MOST_PREVIEWED)]
    images = torch.stack(list(SquareImages(paths, args.size or survey(paths))))
    save_drawing(draw_preview(images, args.translator, args.seed, args.recipe), out)
    print(f"Drew {len(paths)} image(s) in {out}")


def show_list(args: Namespace) -> None:
    for name in list_translators():
        print(f"{name:14} {load_translator(name).about['data']}")


def push(args: Namespace) -> None:
    translator = load_translator(args.translator)
    print(translator.push_to_hub(args.repository, private=args.private or None))
