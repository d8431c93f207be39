"""Image folders as people keep them."""

import numpy as np
import pytest
import torch
from PIL import Image

from vita_aug.files.images import SquareImages, find_images, find_labelled_images, read_image

LEVEL = 120
GREY = Image.new("RGB", (40, 24), (LEVEL,) * 3)
FILES = {
    "upper.JPG": GREY,
    "grey.png": GREY.convert("L"),
    "alpha.png": GREY.convert("RGBA"),
    "palette.gif": GREY.quantize(),
    "print.jpeg": GREY.convert("CMYK"),
    "deep.png": Image.fromarray(np.full((24, 40), LEVEL * 257, np.uint16)),
    "große 猫.webp": GREY,
}


@pytest.mark.parametrize("name", FILES)
def test_ordinary_images_load_right(tmp_path, name):
    FILES[name].save(tmp_path / name)
    (path,) = find_images(tmp_path)
    image = read_image(path)
    assert (image.shape, image.dtype) == ((3, 24, 40), torch.uint8)
    assert (image.int() - LEVEL).abs().max() <= 2
    assert SquareImages([path], 16)[0].shape == (3, 16, 16)


def test_exif_rotation_is_applied(tmp_path):
    exif = Image.Exif()
    exif[0x0112] = 6
    GREY.save(tmp_path / "phone.jpg", exif=exif)
    assert read_image(tmp_path / "phone.jpg").shape == (3, 40, 24)


def test_litter_is_left_out(image_folder):
    expected = find_labelled_images(image_folder)
    for name in (".DS_Store", "class0/._0.png", "class0/Thumbs.db", "__MACOSX/a.png", ".git/a.png"):
        (image_folder / name).parent.mkdir(exist_ok=True)
        (image_folder / name).write_text("litter")
    assert find_labelled_images(image_folder) == expected


def test_a_truncated_file_is_named(image_folder):
    path = image_folder / "class0" / "0.png"
    path.write_bytes(path.read_bytes()[:200])
    with pytest.raises(ValueError, match=r"class0.0\.png"):
        read_image(path)
