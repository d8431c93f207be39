"""An output never replaces an input."""

import pytest

from vita_aug.files.outputs import check_output


@pytest.mark.parametrize("link", ["symlink_to", "hardlink_to"])
def test_an_input_is_refused_under_any_name(image_folder, tmp_path, link):
    image, alias = image_folder / "class0" / "0.png", tmp_path / "report.json"
    getattr(alias, link)(image)
    for path in (image, alias, image_folder / "class1" / ".." / "class0" / "0.png"):
        for given in (image, image_folder):
            with pytest.raises(ValueError, match=r"overwrite the input .*0\.png"):
                check_output(path, [None, given])


@pytest.mark.parametrize("name", ["linked.jpg", "labels.npy", "config.json"])
def test_what_a_folder_links_to_is_an_input(image_folder, tmp_path, name):
    (tmp_path / "kept").write_text("data")
    (image_folder / name).symlink_to(tmp_path / "kept")
    with pytest.raises(ValueError, match=name):
        check_output(tmp_path / "kept", [image_folder])


def test_new_files_and_old_reports_are_accepted(image_folder):
    (image_folder / "report.json").write_text("{}")
    for name in ("report.json", "new.png", "../other.png"):
        check_output(image_folder / name, [image_folder])
