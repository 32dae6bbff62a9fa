"""The parts of the window that need no widget."""

import os
import subprocess
import sys

import numpy as np
import pytest
from skimage.measure import points_in_poly

import restorer
from restorer import samples
from restorer.gui.launching import advice
from restorer.gui.state.figures import figure
from restorer.gui.state.frames import Plane, Trace
from restorer.gui.state.geometry import inside
from restorer.gui.state.ticks import ticks


def test_a_polygon_holds_the_pixels_whose_centres_lie_in_it():
    outline = np.random.default_rng(0).uniform(-10, 50, (9, 2))
    y, x = np.indices((30, 40)) + 0.5
    expected = points_in_poly(np.column_stack([x.ravel(), y.ravel()]), outline).reshape(30, 40)
    assert expected.any()
    assert np.array_equal(inside(list(map(tuple, outline)), (30, 40)), expected)


def test_a_pyramid_averages_without_overflow():
    values = np.random.default_rng(0).integers(200, 256, (802, 1300), np.uint8)
    _, half, quarter = Plane(values).pyramid
    assert np.allclose(half, values.reshape(401, 2, 650, 2).mean(axis=(1, 3)))
    assert quarter.shape == (200, 325)


def test_thinning_keeps_a_spike_of_one_sample():
    y = np.zeros(100_000)
    y[31_415], y[5] = 7, np.nan
    stretch = Trace("", "data", np.arange(len(y)), y, np.ones(len(y))).within(0, len(y), 300)
    assert len(stretch.x) == 600 and stretch.y.max() == 7
    assert stretch.heights == pytest.approx((-1.645, 8.645))


@pytest.mark.parametrize(
    ("value", "error", "text"),
    [
        (12.3456, 0.123, "12.35 ± 0.12"),
        (123456.0, 2345.0, "123500 ± 2300"),
        (1.23456e-18, 2.3e-20, "1.235e-18 ± 2.3e-20"),
        (65535.0, None, "65535"),
        (float("nan"), None, "missing"),
    ],
)
def test_figures(value, error, text):
    assert figure(value, error) == text


@pytest.mark.parametrize("ends", [(0, 1), (98512.1, 98512.9), (-3e-18, 2e-18), (1e12, 1.001e12)])
def test_ticks_lie_within_the_range_and_are_told_apart(ends):
    places, labels = zip(*ticks(*ends, 5), strict=True)
    assert 2 <= len(places) == len(set(labels)) <= 6
    assert ends[0] <= min(places) and max(places) <= ends[1]


def test_a_missing_library_is_named_with_its_package():
    missing = ": cannot open shared object file: No such file or directory"
    assert "apt install libegl1" in advice("libEGL.so.1" + missing)
    assert "apt install libxcb-cursor0" in advice("libxcb-cursor.so.0" + missing)
    assert "apt install libxkbcommon-x11-0" in advice("libxkbcommon-x11.so.0" + missing)


@pytest.mark.skipif(sys.platform != "linux", reason="other systems always have a display")
def test_without_a_display_the_command_explains_itself():
    unset = ("DISPLAY", "WAYLAND_DISPLAY", "QT_QPA_PLATFORM")
    environment = {key: value for key, value in os.environ.items() if key not in unset}
    call = subprocess.run([sys.executable, "-m", "restorer"], env=environment, capture_output=True)
    assert call.returncode == 2 and b"needs a display" in call.stderr


def test_the_window_shows_before_the_compiler_is_loaded(tmp_path):
    code = (
        "import sys; from restorer.gui.launching import shown_window;"
        "assert shown_window().isVisible() and 'numba' not in sys.modules"
    )
    environment = os.environ | {"XDG_CONFIG_HOME": str(tmp_path)}
    subprocess.run([sys.executable, "-c", code], env=environment, check=True)


def test_samples_are_the_same_each_time_and_each_caller_s_own():
    first = samples.sample("stars").scan.data
    kept, first[:] = first.copy(), 0
    assert np.array_equal(samples.sample("Stars").scan.data, kept)
    with pytest.raises(restorer.InputError, match="lighthouse"):
        samples.sample("moon")


def test_snapshots_show_the_trials_of_tuning(monkeypatch, clean):
    monkeypatch.setattr("restorer.restoration._SECONDS_BETWEEN_TUNING_SNAPSHOTS", 0)
    data = restorer.simulate(clean, noise="gaussian:sigma=12").data
    run = restorer.iterate(data, preset="piecewise")
    first, *_, trial = [snapshot for snapshot in run if snapshot.phase == "tuning"][:6]
    assert not first.pictured and np.allclose(first.estimate, data)
    assert trial.pictured and np.std(trial.estimate - clean) < 0.9 * np.std(data - clean)
