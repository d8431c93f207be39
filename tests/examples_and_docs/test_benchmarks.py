"""The records behind the published tables."""

import json

import pytest

import gpu
from helpers import ROOT, run_python, write_cifar_c
from records import Records, mean_and_deviation


def test_only_missing_seeds_are_run(tmp_path):
    records, ran = Records(tmp_path / "results.jsonl"), []

    def run(options, seed):
        ran.append((options, seed))
        return {"clean": 10.0 + 2 * seed}

    for options, seeds in (("a", 1), ("b", 1), ("a", 3)):
        records.complete(options, seeds, run)
    assert ran == [("a", 0), ("b", 0), ("a", 1), ("a", 2)]
    assert mean_and_deviation(done["clean"] for done in records.of("a")) == "12.0 ± 2.0"


def test_the_gpu_benchmark_at_toy_size(image_folder, tmp_path, monkeypatch, capsys):
    corrupted, records = write_cifar_c(tmp_path / "corrupted"), tmp_path / "runs" / "gpu.jsonl"
    arguments = [f"--data={image_folder}", f"--corrupted={corrupted}", f"--out={records.parent}"]
    arguments += ["--toy", "--minutes=0"]
    with monkeypatch.context() as out_of_time:
        out_of_time.setattr(gpu, "MOST_SECONDS", 0)
        gpu.main(arguments)
    assert "run this again" in capsys.readouterr().out
    gpu.main(arguments)
    assert "All is done" in capsys.readouterr().out
    steps = [json.loads(line)["options"] for line in records.read_text().splitlines()]
    assert steps == ["tests", "throughput", "steps", "plan", *gpu.METHODS]


@pytest.mark.parametrize("script", ["pilot", "photos", "scenes"])
def test_the_manual_has_the_recorded_figures(script):
    manual = "".join(page.read_text("utf-8") for page in (ROOT / "docs").glob("*.md"))
    printed = run_python(ROOT / "benchmarks" / f"{script}.py", PYTHONUTF8="1")
    rows = [line for line in printed.splitlines() if line.startswith("| ")]
    assert len(rows) > 2
    assert [row for row in rows if row not in manual] == []
