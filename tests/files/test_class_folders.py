"""From folder names to labels."""

import pytest
from PIL import Image

from vita_aug.files.images import find_classes, find_labelled_images, infer_classes


def write(folder, names):
    for name in names:
        (folder / name).mkdir(parents=True)
        Image.new("L", (1, 1)).save(folder / name / "a.png")
    return folder


def labels(folder, classes=None):
    return {path.parent.name: label for path, label in find_labelled_images(folder, classes)}


@pytest.mark.parametrize("template", ["{}", "class_{}", "{}-thing"])
def test_numbered_folders_have_two_orders_so_the_list_decides(tmp_path, template):
    names = [template.format(number) for number in range(12)]
    assert find_classes(write(tmp_path, names)) == names
    for order in (names, sorted(names)):
        assert labels(tmp_path, order) == {name: order.index(name) for name in names}
    with pytest.raises(ValueError, match=r"ambiguous.*10.*class list"):
        find_labelled_images(tmp_path)


@pytest.mark.parametrize(
    "names",
    [
        ["0", "1", "2"],
        ["1", "2", "3"],
        [f"{number:02}" for number in range(12)],
        ["n01440764", "n02102040"],
        ["737-300", "747-100", "A300", "A80"],
    ],
)
def test_names_with_one_order_need_no_list(tmp_path, names):
    assert labels(write(tmp_path, names)) == {name: names.index(name) for name in names}


def test_a_missing_class_shifts_no_label(tmp_path):
    write(tmp_path, ["0", "1", "3"])
    assert labels(tmp_path, list(range(4))) == {"0": 0, "1": 1, "3": 3}
    assert infer_classes(tmp_path, outputs=3) == ["0", "1", "3"]
    with pytest.raises(ValueError, match="numbers are missing"):
        find_labelled_images(tmp_path)
    with pytest.raises(ValueError, match="3 class folders, and the model has 4"):
        infer_classes(tmp_path, outputs=4)


def test_an_empty_class_keeps_its_place(tmp_path):
    (write(tmp_path, ["ant", "cat"]) / "bee").mkdir()
    assert labels(tmp_path) == {"ant": 0, "cat": 2}
    assert labels(tmp_path, ["cat", "ant"]) == {"ant": 1, "cat": 0}


def test_the_list_must_name_each_folder_once(tmp_path):
    write(tmp_path, ["cafe\u0301"])
    assert list(labels(tmp_path, ["crane", "crane", "caf\u00e9"]).values()) == [2]
    for classes, fault in ((["tea"], "lacks"), (["caf\u00e9"] * 2, r"places \[0, 1\]")):
        with pytest.raises(ValueError, match=fault):
            find_labelled_images(tmp_path, classes)
