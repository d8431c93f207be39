"""Image folders as people keep them."""

import struct
import zlib

import numpy as np
import pytest
import torch
from PIL import Image
from PIL.PngImagePlugin import putchunk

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


def test_a_link_back_up_repeats_no_image(image_folder):
    (image_folder / "class0" / "all").symlink_to(image_folder)
    assert len(find_images(image_folder)) == 12


@pytest.mark.parametrize(("ink", "paper"), [(0, 255), (255, 0)])
@pytest.mark.parametrize("mode", ["RGBA", "LA", "P"])
def test_ink_on_transparency_shows(tmp_path, mode, ink, paper):
    image = Image.new("RGBA", (4, 4), (ink, ink, ink, 0))
    image.putpixel((1, 1), (ink, ink, ink, 255))
    (image.quantize() if mode == "P" else image.convert(mode)).save(tmp_path / "ink.png")
    expected = torch.full((3, 4, 4), paper)
    expected[:, 1, 1] = ink
    assert read_image(tmp_path / "ink.png").tolist() == expected.tolist()


RAMP = np.linspace(0, 1, 256).reshape(16, 16)
SIGNED = {"tiffinfo": {339: 2}}


@pytest.mark.parametrize(
    ("name", "dtype", "white", "brightest"),
    [
        *(("a.png", "u2", 2**bits - 1, 1) for bits in (8, 10, 12, 14, 16)),
        ("dark.png", "u2", 4095, 0.15),
        ("dark.png", "u2", 65535, 0.15),
        ("a.tif", ">u2", 4095, 1),
        ("a.tif", "i2", 4095, 1),
        ("a.tif", "i2", 32767, 1),
        ("a.tif", "i4", 65535, 1),
        ("a.tif", "f4", 1, 0.6),
        ("a.tif", "f4", 255, 0.6),
        ("a.jp2", "u2", 65535, 1),
        ("a.j2k", "u1", 255, 1),
    ],
)
def test_deep_images_keep_their_tones(tmp_path, name, dtype, white, brightest):
    values = RAMP * brightest * white
    values = values if dtype == "f4" else values.round()
    if dtype == "i2":  # Pillow would widen it
        Image.fromarray(values.astype("u2")).save(tmp_path / name, **SIGNED)
    else:
        Image.fromarray(values.astype(dtype)).save(tmp_path / name)
    (path,) = find_images(tmp_path)
    assert np.abs(read_image(path).numpy() - RAMP * brightest * 255).max() <= 1


@pytest.mark.parametrize(
    ("values", "cause"),
    [
        ((RAMP * 2000 - 1000).astype("i4"), "from -1000 to 1000"),
        ((RAMP * 3.5).astype("f4"), "from 0 to 3.5"),
        ((RAMP * 1e-4).astype("f4"), "from 0 to 0.0001"),
        ((RAMP * np.nan).astype("f4"), "NaN"),
    ],
)
def test_values_without_a_scale_are_named(tmp_path, values, cause):
    Image.fromarray(values).save(tmp_path / "scan.tif")
    with pytest.raises(ValueError, match=rf"scan\.tif.*{cause}"):
        read_image(tmp_path / "scan.tif")


def test_negative_bytes_do_not_wrap_to_white(tmp_path):
    Image.new("L", (1, 1), 255).save(tmp_path / "scan.tif", **SIGNED)
    with pytest.raises(ValueError, match=r"scan\.tif.*from -1 to -1"):
        read_image(tmp_path / "scan.tif")


def write_16_bit_colour_pixel(path, level):
    with path.open("wb") as file:
        file.write(b"\x89PNG\r\n\x1a\n")
        putchunk(file, b"IHDR", struct.pack(">IIBBBBB", 1, 1, 16, 2, 0, 0, 0))
        putchunk(file, b"IDAT", zlib.compress(struct.pack(">BHHH", 0, *[level] * 3)))
        putchunk(file, b"IEND", b"")
    return path


def test_12_bit_colour_is_not_read_as_black(tmp_path):
    assert read_image(write_16_bit_colour_pixel(tmp_path / "a.png", LEVEL * 257)).max() == LEVEL
    with pytest.raises(ValueError, match=r"b\.png.*12 of 16 bits"):
        read_image(write_16_bit_colour_pixel(tmp_path / "b.png", 4095))


@pytest.mark.parametrize("suffix", ["HEIC", "jxl", "dng"])
def test_a_format_without_a_decoder_is_named_until_it_is_converted(tmp_path, suffix):
    GREY.save(tmp_path / f"photo.{suffix}", "tiff")
    with pytest.raises(ValueError, match=f"photo.{suffix}.*no decoder"):
        read_image(*find_images(tmp_path))
    GREY.save(tmp_path / "photo.jpg")
    assert find_images(tmp_path) == [tmp_path / "photo.jpg"]
