import re
import tracemalloc
from pathlib import Path

import numpy as np
import pytest
import tifffile

import restorer
from restorer.pieces import budget
from restorer.pieces.budget import OVERHEAD, Budget
from restorer.pieces.layout import Layout

QUICK = {"preset": "piecewise", "weight": 0.1, "steps": 10, "threads": 1}


def rms(values):
    return np.sqrt(np.mean(values**2))


@pytest.mark.parametrize("shape", [(1000,), (100, 70), (20, 50, 33)])
def test_cores_cover_the_picture_once_and_windows_are_as_promised(shape):
    layout = Layout(shape, (16,) * len(shape), (8,) * len(shape), (1,) * len(shape))
    counts, numbers = np.zeros(shape, int), np.arange(np.prod(shape)).reshape(shape)
    for tile in map(layout.tile, range(layout.count)):
        counts[tile.core] += 1
        assert np.array_equal(numbers[tile.window][tile.kept], numbers[tile.core])
        assert np.all(np.array(numbers[tile.window].shape) <= layout.largest)
    assert np.all(counts == 1)


@pytest.mark.parametrize(
    ("shape", "operator", "tile"),
    [
        ((224, 224), "identity", 112),
        ((256, 256), "gaussian-blur:sigma=1.2", 128),
        ((64, 64, 64), "identity", 32),
    ],
)
def test_tiles_differ_from_the_whole_as_two_seeds_do(picture, shape, operator, tile):
    data = restorer.simulate(picture(shape, sigma=0), operator, "gaussian:sigma=8").scan.data
    whole = restorer.restore(data, operator=operator, preset="piecewise", steps=150)
    other = restorer.restore(data, recipe=whole.recipe, seed=1)
    tiled = restorer.restore(data, operator=operator, preset="piecewise", steps=150, tile=tile)
    assert tiled.report["tiles"] == 2 ** len(shape)
    assert all(tiled.report[key] == whole.report[key] for key in ("weight", "noise_sigma"))
    seam = np.any(np.abs(np.indices(shape) + 0.5 - tile) < 2, axis=0)
    for name in ("estimate", "std"):
        ours, theirs = (getattr(r, name) - getattr(whole, name) for r in (tiled, other))
        for where in (seam, ~seam):
            assert rms(ours[where]) < 1.15 * rms(theirs[where])


@pytest.mark.parametrize(
    ("shape", "options"),
    [
        ((2, 3, 70, 40, 2), {"channel_axis": -1}),
        ((3, 70, 90), {"channel_axis": 0}),
        ((1500,), {}),
        ((40, 50), {"operator": "downsample:factor=2"}),
    ],
)
def test_every_tile_lands_in_its_place(picture, shape, options):
    data = picture(shape) + 300 * np.indices(shape).sum(axis=0) / max(shape)
    options = QUICK | {"sampler": "proximal-descent", "noise": "gaussian:sigma=8"} | options
    whole = restorer.restore(data, **options).estimate
    for snapshot in restorer.iterate(data, tile=32, truth=whole, **options):
        assert snapshot.estimate.shape == whole.shape
    assert snapshot.phase == "done" and snapshot.result().report["recipe"]["tile"]
    assert np.abs(snapshot.estimate - whole).max() < 2
    assert snapshot.result().report["error"] == pytest.approx(rms(snapshot.estimate - whole))


def test_a_mask_is_cut_with_the_data_and_an_empty_tile_is_filled(picture):
    data, kept = picture((64, 256)), np.ones((64, 256), bool)
    kept[:, 120:] = kept[::5, ::3] = False
    masked = restorer.restore(data, operator={"name": "mask", "file": kept}, tile=64, **QUICK)
    holed = restorer.restore(np.where(kept, data, np.nan), tile=64, **QUICK)
    assert np.array_equal(masked.estimate, holed.estimate)
    assert np.isfinite(holed.estimate).all()
    assert holed.std[:, 192:].min() > 20
    assert any("nothing was observed" in remark for remark in holed.report["remarks"])


def test_regions_span_tiles(picture):
    data, mask = picture((64, 128)), np.zeros((64, 128), bool)
    mask[20:40, 50:80] = True
    options = QUICK | {"steps": 1500, "regions": [mask], "keep_draws": True}
    whole, tiled = (restorer.restore(data, tile=tile, **options) for tile in (None, 64))
    assert tiled.regions[0].count == 600
    assert tiled.regions[0].sum == pytest.approx(tiled.estimate[mask].sum())
    assert tiled.regions[0].sum_std == pytest.approx(whole.regions[0].sum_std, rel=0.3)
    assert tiled.region(mask) == tiled.regions[0]


def test_a_budget_is_kept_and_the_recipe_repeats_the_tiles(tif, batch):
    name, room = tif("a.tif", (2200, 2000)), 90_000_000
    assert batch(tif("warm.tif")) == 0
    tracemalloc.start()
    try:
        assert batch(name, "--memory", OVERHEAD + room, "--steps", "5") == 0
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < room
    again = restorer.restore(name, recipe="out/a_report.json", threads=2)
    assert again.report["tiles"] > 8
    assert np.array_equal(tifffile.imread("out/a_restored.tif"), again.estimate)
    assert not list(Path("out").glob(".*"))


def test_a_large_picture_is_tuned_alike_with_tiles_and_without(picture):
    data = picture((1200, 1000))
    options = {"preset": "piecewise", "steps": 1, "sampler": "proximal-descent"}
    whole, tiled = (restorer.restore(data, tile=n, **options).report for n in (None, 640))
    assert "tiles" not in whole
    assert (whole["weight"], whole["noise_sigma"]) == (tiled["weight"], tiled["noise_sigma"])
    assert whole["noise_sigma"] == pytest.approx(8, rel=0.03)


@pytest.mark.parametrize(
    ("options", "cause"),
    [
        ({"operator": "gaussian-blur:sigma=1,boundary=periodic"}, "periodic"),
        ({"penalty": "linf"}, "linf"),
        ({"operator": np.eye(4)}, "matrix"),
    ],
)
def test_what_can_neither_fit_nor_be_tiled_is_refused_at_once(options, cause):
    data = np.broadcast_to(np.arange(30_000, dtype=np.float32), (30_000, 30_000))
    with pytest.raises(restorer.InputError, match=rf"needs about [\d.,]+ GB .*{cause}"):
        restorer.iterate(data, memory="1GB", **options)


def test_a_fault_in_a_huge_picture_is_not_blamed_on_memory():
    data = np.broadcast_to(np.float32(np.inf), (30_000, 30_000))
    with pytest.raises(restorer.InputError, match=r"^the data contain infinite"):
        restorer.iterate(data, memory="1GB")


def test_the_memory_that_a_refusal_names_is_enough(picture):
    data = picture((500, 500))
    with pytest.raises(restorer.InputError, match="smallest tiles") as refusal:
        restorer.iterate(data, memory="100MB", **QUICK)
    needed = re.search(r"about (\d+ MB)", str(refusal.value))[1]
    assert restorer.restore(data, memory=needed, **QUICK).estimate.shape == data.shape


def test_time_points_share_their_tuning_and_channels_do_not(picture):
    frames = [[picture((2, 40, 40), t, sigma * (1 + t / 9)) for sigma in (3, 12)] for t in range(4)]
    options = {"channel_axis": 1, "preset": "piecewise", "steps": 5, "share_tuning": True}
    levels = [
        p["noise_sigma"] for p in restorer.restore(np.array(frames), **options).report["parts"]
    ]
    assert levels == levels[:2] * 4
    assert levels[1] > 2 * levels[0]


@pytest.mark.parametrize(
    ("text", "size"), [("700MB", 7e8), ("1.5 gb", 1.5e9), ("2G", 2e9), ("1GiB", 2**30), (3e9, 3e9)]
)
def test_sizes(text, size):
    assert Budget.of(text).size == size


def test_a_cluster_job_is_held_to_its_own_limit(tmp_path):
    (tmp_path / "proc/self").mkdir(parents=True)
    (tmp_path / "proc/self/cgroup").write_text("0::/job/step\n")
    for group, limit in (("job", 4000), ("job/step", "max")):
        folder = tmp_path / "sys/fs/cgroup" / group
        folder.mkdir(parents=True)
        (folder / "memory.max").write_text(f"{limit}\n")
        (folder / "memory.stat").write_text("anon 1000\nfile 2500\n")
    assert budget._left_by_control_groups(tmp_path) == [3000]


def test_margins_grow_with_the_blur(picture):
    operator = "gaussian-blur:sigma=8"
    data = restorer.simulate(picture((32, 640), sigma=0), operator).data
    options = {"operator": operator, "noise": "gaussian:sigma=1", "penalty": "quadratic"}
    options |= {"weight": 0.01, "sampler": "proximal-descent", "steps": 300}
    whole, tiled = (restorer.restore(data, tile=tile, **options) for tile in (None, 320))
    assert tiled.report["tiles"] == 2
    assert np.abs(tiled.estimate - whole.estimate).max() < 0.5


def test_equal_tiles_get_random_numbers_of_their_own():
    options = {"noise": "gaussian:sigma=1", "analysis": "identity", "weight": 0.1, "steps": 20}
    tiles = restorer.restore(np.ones(8192), tile=2048, **options).estimate.reshape(4, -1)
    assert abs(np.corrcoef(tiles[1], tiles[2])[0, 1]) < 0.1
