"""Corrupting as the images are read: once, on every core, and the same way each time."""

import random
import zlib

import cloudpickle
import imagecorruptions
import numpy as np
import pytest
import torch
from torch import nn

from helpers import ROOT, as_uint8, pictures, run_python, write_image_folder
from vita_aug.evaluation import corrupt_and_evaluate, passes, standard, workers

PAIRS = [(image, row % 2) for row, image in enumerate(as_uint8(pictures(6)))]
SCRIPT = """
import sys, torch
from vita_aug.evaluation import corrupt_and_evaluate
print("started")
pairs = [(torch.randint(256, (3, 32, 32), dtype=torch.uint8), 0) for _ in range(20)]
options = dict(corruptions=["glass_blur"], own={"dim": lambda x: x / 2})
options["metric"] = lambda logits, labels: logits.sum(1)
model, tallies = torch.nn.Flatten(), []
for workers, threads in ((1, 1), (2, 2), (0, 1)):
    assert "imagecorruptions" not in sys.modules
    torch.set_num_threads(threads)
    report = corrupt_and_evaluate(model, pairs, workers=workers, batch_size=1, **options)
    tallies.append(report.tallies["glass_blur"].tolist())
assert tallies[0] == tallies[1] == tallies[2]
"""


def pixel_sums(logits, labels):
    return (logits * 255).round().sum(1)


def score(images=PAIRS, model=None, **options):
    options = {"corruptions": ["gaussian_noise"], "metric": pixel_sums, **options}
    return corrupt_and_evaluate(model or nn.Flatten(), images, **options)


@pytest.fixture
def made(monkeypatch):
    calls, corrupt = [], standard.corrupt
    monkeypatch.setattr(standard, "corrupt", lambda *given: calls.append(given) or corrupt(*given))
    return calls


@pytest.mark.parametrize("seed", range(4))
def test_each_image_gets_imagecorruptions_pixels_whatever_the_batches_and_sample(seed):
    rng = random.Random(seed)
    name, severity = rng.choice(["gaussian_noise", "fog", "snow"]), rng.randint(1, 5)
    expected = []
    for row, (image, _) in enumerate(PAIRS):
        np.random.seed(zlib.crc32(f"{name} {severity} {row}".encode()))
        array = image.permute(1, 2, 0).contiguous().numpy()
        expected.append(imagecorruptions.corrupt(array, severity, name).sum())
    report = score(corruptions=[name], batch_size=rng.randint(1, 7))
    assert report.tallies[name][severity - 1, :, 0, 0].tolist() == expected
    few = score(corruptions=[name], severities=severity, sample=3)
    assert {*few.tallies[name][0, :, 0, 0].tolist()} < {*expected}
    assert "A sample of 3 of the 6 images" in str(few) and f"Only severity {severity}" in str(few)
    assert score(corruptions=[name], seed=1).errors != report.errors


@pytest.mark.parametrize("name", ["glass_blur", "zoom_blur"])
@pytest.mark.parametrize("seed", range(4))
def test_the_faster_blurs_give_imagecorruptions_pixels(name, seed):
    rng = np.random.default_rng(seed)
    image = rng.integers(256, size=(3, *rng.integers(32, 120, 2)), dtype=np.uint8)
    image[:, :20] = rng.choice([0, 77, 255])  # where rounding decides the level
    made = standard.Job(image[None], [seed], name, [1, 2, 3, 4, 5], 0, None, b"").run()
    for severity, (found,) in enumerate(made, 1):
        options = {"seed": standard.seed_of(name, severity, seed, 0)} if "glass" in name else {}
        expected = imagecorruptions.corrupt(image.transpose(1, 2, 0), severity, name, **options)
        assert np.array_equal(found.transpose(1, 2, 0), expected)


def test_several_models_share_the_corruptions(made):
    reports = score(model={"a": nn.Flatten(), "b": nn.Sequential(nn.Flatten(), nn.Tanh())})
    assert len(made) == 5 * len(PAIRS)
    assert reports["a"] == score() and reports["b"].errors != reports["a"].errors


def test_the_cache_is_used_and_never_stale(made, tmp_path, monkeypatch):
    expected = score()
    assert score(cache=tmp_path) == expected
    made.clear()
    assert score(cache=tmp_path, batch_size=4) == expected and not made
    cut, changed, *_ = tmp_path.glob("*/*")
    cut.write_bytes(cut.read_bytes()[:99])
    changed.write_bytes(changed.read_bytes()[::-1])
    assert score(cache=tmp_path) == expected and len(made) == 10
    edited = [(255 - PAIRS[0][0], 0), *PAIRS[1:]]
    for change in ({"images": edited}, {"images": PAIRS[::-1]}, {"seed": 1}, {"severities": 2}):
        assert score(cache=tmp_path, **change) == score(**change)
    made.clear()
    monkeypatch.setattr(passes, "makers_checksum", lambda: b"another version")
    assert score(cache=tmp_path) == expected and len(made) == 5 * len(PAIRS)


def test_workers_need_no_main_guard_and_change_nothing(tmp_path):
    (tmp_path / "script.py").write_text(SCRIPT)
    assert run_python(tmp_path / "script.py", PYTHONPATH=str(ROOT)) == "started\n"


def test_a_job_can_be_opened_without_importing_the_package(tmp_path):
    job = standard.Job(PAIRS[0][0][None].numpy(), [0], "fog", [1], 0, None, b"")
    for module in workers._SENT:
        cloudpickle.register_pickle_by_value(module)
    code = "import pickle, sys; pickle.loads(open(sys.argv[1], 'rb').read()); print(*sys.modules)"
    (tmp_path / "job").write_bytes(cloudpickle.dumps(job.run))
    assert "torch" not in run_python("-c", code, tmp_path / "job").split()


def test_every_core_is_used_once_the_work_repays_it(monkeypatch):
    monkeypatch.setattr("loky.cpu_count", lambda: 16)
    assert workers.usual_workers(75 * 1000, 224 * 224) == 16
    assert workers.usual_workers(75, 224 * 224) == 0


def test_images_are_not_read_far_ahead_of_their_scoring():
    class Counting(list):
        read = 0

        def __getitem__(self, row):
            self.read = max(self.read, row + 1)
            return super().__getitem__(row)

    images, progress = Counting(PAIRS * 5), []
    score(images, batch_size=5, metric=lambda x, y: progress.append(images.read) or x[:, 0])
    assert progress == [5, 5, 10, 10, 15, 15, 20, 20, 25, 25, 30, 30]


def test_own_functions_are_seeded_and_leave_the_global_streams_alone():
    own = {
        "dim": lambda pixels, severity: torch.full_like(pixels, severity / 255),
        "torch": lambda pixels: torch.rand_like(pixels),
        "others": lambda pixels: pixels * random.random() * np.random.rand(),
        "root": torch.sqrt,
    }
    states = torch.get_rng_state(), random.getstate()
    report = score(own=own, severities=[2, 4])
    assert torch.equal(torch.get_rng_state(), states[0]) and random.getstate() == states[1]
    assert report.errors["dim"] == [2 * 3072, 4 * 3072]
    assert report.ungraded == ["torch", "others", "root"]
    assert len({*report.tallies["torch"][0, :, 0, 0]}) == len(PAIRS)
    assert report.mce == report.scores["gaussian_noise"]
    torch.manual_seed(5)
    assert score(own=own, severities=[2, 4], batch_size=1) == report


def test_real_photos_keep_their_labels_when_a_class_is_missing(tmp_path):
    clean = write_image_folder(tmp_path / "clean", 4)
    night = write_image_folder(tmp_path / "night", 6)
    (night / "class0").rename(night / ".class0")
    model = nn.Sequential(nn.Flatten(), nn.Linear(3072, 2))
    report = score(clean, model, own={"night": night}, size=32, metric=lambda x, y: y)
    assert (report.clean, report.errors["night"]) == (0.5, [1])
    assert report.tallies["night"].shape[1] == 3
    large = write_image_folder(tmp_path / "large", 2, size=50)
    assert score(PAIRS, model, own={"night": large}, metric=lambda x, y: y).errors["night"] == [0.5]


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"corruptions": "fog"}, "must list"),
        ({"corruptions": {"dim": abs}}, "own="),
        ({"corruptions": []}, "one or more"),
        ({"own": {"fog": abs}}, "standard corruption"),
        ({"own": {"clean": abs}}, "row of the summary"),
        ({"own": {"small": lambda x: x[..., :9]}}, "'small' must return.*shape"),
        ({"own": {"bytes": lambda x: x * 255}}, r"'bytes' must return pixels in \[0, 1\]"),
        ({"own": {"nan": lambda x: x * torch.nan}}, "'nan' must return"),
        ({"metric": lambda x, y: x.mean()}, "one value for each"),
        ({"metric": "top5"}, "metric must be"),
        ({"severities": [0]}, "severities"),
        ({"sample": 0.1}, "sample"),
        ({"images": []}, "no images"),
        ({"images": [PAIRS[0][0]]}, "items as"),
        ({"images": torch.utils.data.DataLoader(PAIRS)}, r"\.dataset"),
        ({"images": [(PAIRS[0][0] / 50 - 2, 0)]}, "mean="),
    ],
)
def test_bad_input_is_named(options, message):
    with pytest.raises(ValueError, match=message):
        score(**options)


def test_the_cache_stays_out_of_the_images(image_folder):
    with pytest.raises(ValueError, match="would become a class"):
        score(image_folder, cache=image_folder / "cache")
