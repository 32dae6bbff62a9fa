import csv
import json
import shlex
import subprocess
import sys
from pathlib import Path

import numpy as np
import pytest

import restorer
from restorer import files
from restorer.batch import command_line, write_result
from restorer.cli import main
from restorer.recipes import recipe_from


def report(path):
    return json.loads(Path(path).read_text())


def summary(path="out/summary.csv"):
    with Path(path).open(encoding="utf-8-sig", newline="") as file:
        return {row["file"]: row for row in csv.DictReader(file)}


def names(folder="out"):
    return sorted(p.relative_to(folder).as_posix() for p in Path(folder).rglob("*") if p.is_file())


def test_batch_writes_what_python_returns_and_its_report_repeats_it(tif):
    assert main(["--batch", tif("a.tif"), "-o", "out", "--preset", "piecewise"]) == 0
    assert names() == ["a_report.json", "a_restored.tif", "a_std.tif", "summary.csv"]
    expected = restorer.restore("a.tif", preset="piecewise")
    assert main(["--batch", "a.tif", "-o", "again", "--recipe", "out/a_report.json"]) == 0
    for folder in ("out", "again"):
        assert np.array_equal(restorer.read(f"{folder}/a_restored.tif").data, expected.estimate)
        assert np.array_equal(restorer.read(f"{folder}/a_std.tif").data, expected.std)
    row = summary()["a.tif"]
    assert (row["outcome"], row["verdict"]) == ("done", expected.report["verdict"])
    assert float(row["noise"]) == pytest.approx(expected.report["noise_sigma"], rel=1e-5)


def test_a_bad_file_is_named_and_the_others_are_done(tif, batch, capsys):
    Path("bad.png").write_text("not a picture")
    Path("empty").mkdir()
    assert batch("bad.png", "missing.tif", "empty", tif("good.tif")) == 1
    errors = capsys.readouterr().err
    assert all(name in errors for name in ("bad.png", "missing.tif", "empty", "Not converged"))
    outcomes = {name: row["outcome"] for name, row in summary().items()}
    assert outcomes == dict.fromkeys(["bad.png", "missing.tif", "empty"], "failed") | {
        "good.tif": "done"
    }


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["--operator", "gausian-blur"], "gaussian-blur"),
        (["--operator", "psf:file=absent.npy"], "absent.npy"),
        (["--weight", "-1"], "weight"),
        (["--bounds", "3,1"], "bounds"),
        (["--format", "gif"], "format"),
        (["--memory", "lots"], "memory"),
        (["--memory", "700"], "700MB"),
        (["--threads", "0"], "threads"),
        (["--truth", "absent.tif"], "absent.tif"),
        (["--recipe", "absent.toml"], "absent.toml"),
        (["-o", "a.tif"], "it is a file"),
        (["--colour"], "--colour"),
    ],
)
def test_a_wrong_call_does_nothing(tif, batch, capsys, words, cause):
    assert batch(tif("a.tif"), *words) == 2
    assert cause in capsys.readouterr().err
    assert not Path("out").exists()


@pytest.mark.parametrize("words", [["--truth", "clean.tif"], ["--format", "npy"], ["--seed", "0"]])
def test_the_window_ignores_no_flag(tif, capsys, monkeypatch, words):
    monkeypatch.setattr("restorer.gui.launch", lambda path: 0)
    assert main([tif("a.tif"), *words]) == 2
    assert "for --batch" in capsys.readouterr().err


def test_negative_bounds_and_the_truth(tif, batch):
    truth = tif("truth.tif", sigma=0)
    assert batch(tif("a.tif"), "--bounds", "-1,150", "--truth", truth, "--format", "npy") == 0
    estimate = np.load("out/a_restored.npy")
    assert estimate.max() <= 150
    error = np.sqrt(np.mean((estimate - restorer.read(truth).data) ** 2))
    assert report("out/a_report.json")["error"] == pytest.approx(error, rel=1e-5)


def test_folders_are_mirrored_and_no_two_names_collide(tif, batch):
    sources = ["in/a.tif", "in/A.tiff", "in/a_tif.tif", "in/deep/a.tif"]
    for seed, name in enumerate(sources):
        tif(name, seed=seed)
    tif("in/.hidden/b.tif")
    Path("in/notes.docx").touch()
    assert batch("in", output="in/out") == 0
    rows = summary("in/out/summary.csv")
    assert sorted(rows) == sorted(sources)
    assert len({row["result"].lower() for row in rows.values()}) == 4
    assert rows["in/deep/a.tif"]["result"] == "deep/a_restored.tif"
    for source, row in rows.items():
        result = restorer.read(Path("in/out", row["result"])).data
        assert np.std(result - restorer.read(source).data) < 10
    # Neither this output nor an earlier one is read back.
    for output in ("in/out", "in/other", "in", "in"):
        assert batch("in", output=output) == 0
        assert sorted(summary(f"{output}/summary.csv")) == sorted(sources)


def test_equal_names_from_several_places(tif, batch):
    assert batch(tif("x/a.tif"), tif("y/a.tif", seed=1), "x/../x/a.tif", tif("y/b.tif")) == 0
    results = [name for name in names() if "restored" in name]
    assert results == ["b_restored.tif", "x/a_restored.tif", "y/a_restored.tif"]


def test_no_file_of_the_user_is_replaced(tif, batch, capsys):
    tif("a.tif"), tif("a_restored.tif", seed=1)
    Path("summary.csv").write_text("my,table\n1,2\n")
    before = {name: Path(name).read_bytes() for name in ("a_restored.tif", "summary.csv")}
    assert batch("a.tif", output=".") == 1
    assert "--overwrite" in capsys.readouterr().err
    assert batch("a.tif", "a_restored.tif", "--overwrite", output=".") == 1
    assert "would replace the input" in capsys.readouterr().err
    assert {name: Path(name).read_bytes() for name in before} == before
    assert summary("summary_2.csv")["a_restored.tif"]["outcome"] == "done"


def test_a_name_stays_text_in_the_summary(tif, batch):
    assert batch(tif("=1+1 µ.tif")) == 0
    assert list(summary()) == ["'=1+1 µ.tif"]


def test_a_minimiser_leaves_no_error_bars_of_an_earlier_result(tif, batch):
    assert batch(tif("a.tif")) == 0
    assert batch("a.tif", "--sampler", "proximal-descent", "--overwrite") == 0
    assert names() == ["a_report.json", "a_restored.tif", "summary.csv"]


def test_a_series_shares_its_tuning_on_request(tif):
    for n in range(4):
        tif(f"in/t{n}.tif", seed=n, sigma=6 + n)
    call = ["--batch", "in", "--preset", "piecewise", "--steps", "20"]
    for output, flags, distinct in (("own", [], 4), ("shared", ["--share-tuning"], 1)):
        assert main([*call, "-o", output, *flags]) == 0
        rows = summary(f"{output}/summary.csv").values()
        assert len({(row["noise"], row["weight"]) for row in rows}) == distinct
    assert 6 < report("shared/t0_report.json")["noise_sigma"] < 9.5
    assert main([*call, "-o", "shared", "--share-tuning"]) == 0
    assert {row["outcome"] for row in summary("shared/summary.csv").values()} == {"skipped"}


def test_the_equivalent_command_gives_the_same_result(tif, tmp_path):
    name = tif("it's $a name.tif")
    np.save("my psf.npy", np.outer([1, 2, 1], [1, 2, 1]))
    choices = {"operator": "psf:file=my psf.npy", "bounds": (-1, None), "tile": (16, 32)}
    recipe = recipe_from(choices | {"preset": "piecewise", "steps": 20, "share_tuning": True})
    result = restorer.restore(name, recipe=recipe)
    assert main(shlex.split(command_line(result.recipe, [name], "-o ut"))[1:]) == 0
    written = restorer.read(tmp_path / "-o ut" / "it's $a name_restored.tif").data
    assert np.array_equal(written, result.estimate)


def test_write_result_replaces_nothing_unasked(tif):
    scan = files.read(tif("a.tif"))
    result = restorer.restore(scan, preset="piecewise", weight=0.1, steps=10)
    assert [path.name for path in write_result(result, scan, "out")] == [
        "a_restored.tif",
        "a_std.tif",
        "a_report.json",
    ]
    with pytest.raises(restorer.InputError, match="already exists"):
        write_result(result, scan, "out")
    assert len(list(Path("out").iterdir())) == 3


def test_a_sample_is_written_restored_and_then_skipped(tif, capsys):
    call = ["--sample", "lighthouse", "-o", "out", "--steps", "30"]
    assert main(call) == 0
    data, truth, result = (
        restorer.read(f"out/lighthouse{role}.png").data for role in ("", "_truth", "_restored")
    )
    assert data.dtype == result.dtype == np.uint8
    assert np.std(result - 1.0 * truth) < 0.8 * np.std(data - 1.0 * truth)
    assert restorer.read("out/lighthouse_std.tif").data.dtype == np.float32
    assert main([*call, "--truth", "out/lighthouse.png"]) == 2
    assert main(call) == 0
    assert "skipped" in capsys.readouterr().out


def test_help_loads_no_compiler_and_batch_no_window(tif):
    code = f"""
import sys
from restorer.cli import main
assert main(["--help"]) == 0 and not {{"numba", "scipy", "PyQt6"}} & sys.modules.keys()
assert main(["--batch", {tif("a.tif")!r}, "-o", "out", "--weight", "0.1", "--steps", "5"]) == 0
assert not {{"PyQt6", "pyqtgraph", "distributed"}} & sys.modules.keys()
"""
    subprocess.run([sys.executable, "-c", code], check=True, capture_output=True)
