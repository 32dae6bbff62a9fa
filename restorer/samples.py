"""Synthetic samples, drawn by code, each with its truth and the recipe that suits it."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np

from restorer.model.arrays import Array
from restorer.model.errors import InputError
from restorer.model.recipe import Recipe
from restorer.model.scan import Scan
from restorer.recipes import recipe_from
from restorer.simulation import simulate


@dataclass(frozen=True, eq=False)
class Sample:
    """Restore it with `restore(sample.scan, recipe=sample.recipe, truth=sample.truth)`."""

    title: str
    description: str
    # Of the kind of file in which such data usually come.
    suffix: str
    _draw: Callable[[], Scan]
    # How the data are taken from the truth, and what the recipe says besides the operator.
    _operator: str
    _noise: str
    _choices: dict[str, Any]

    @cached_property
    def clean(self) -> Scan:
        return self._draw()

    @property
    def truth(self) -> Array:
        return self.clean.data

    @cached_property
    def scan(self) -> Scan:
        scan = simulate(self.clean, self._operator, self._noise).scan
        return replace(scan, data=scan.data.astype(np.float32))

    @property
    def recipe(self) -> Recipe:
        return recipe_from({"operator": self._operator} | self._choices)


def sample(name: str) -> Sample:
    if (found := _SAMPLES.get(name.strip().lower())) is None:
        raise InputError(f"there is no sample named {name!r}. There are: {', '.join(NAMES)}.")
    # A copy, so that its arrays are the caller's own.
    return replace(found)


class _Canvas:
    """A unit square, painted with smooth edges. A shape is where a signed distance is negative."""

    def __init__(self, side: int, channels: int) -> None:
        self.side = side
        self.y, self.x = (np.indices((side, side, 1), np.float32)[:2] + 0.5) / side
        self.pixels = np.zeros((side, side, channels), np.float32)

    def paint(self, distance: Any, colour: Any) -> None:
        cover = np.clip(0.5 - distance * self.side, 0, 1)
        self.pixels += cover * (np.asarray(colour, np.float32) - self.pixels)

    def disc(self, x: float, y: float, radius: float) -> Any:
        return np.hypot(self.x - x, self.y - y) - radius

    def box(self, x: float, top: float, bottom: float, half_width: Any) -> Any:
        height = np.maximum(top - self.y, self.y - bottom)
        return np.maximum(np.abs(self.x - x) - half_width, height)

    def ridge(self, level: float, height: float, seed: int) -> Any:
        phases = np.random.default_rng(seed).uniform(0, 2 * np.pi, 7)
        across = self.x[:1]
        waves = sum(np.sin(5 * 1.9**k * across + p) / 2.1**k for k, p in enumerate(phases))
        return level + height * waves - self.y

    def shade(self, heights: list[float], colours: list[tuple[int, int, int]]) -> Array:
        return np.concatenate([np.interp(self.y, heights, c) for c in np.transpose(colours)], -1)


def _lighthouse() -> Scan:
    canvas = _Canvas(384, 1)
    x, y, paint, box = canvas.x, canvas.y, canvas.paint, canvas.box
    paint(-1, 60 + 190 * y + 45 * np.exp(-(((x - 0.24) ** 2 + (y - 0.3) ** 2) / 0.03)))
    paint(canvas.disc(0.24, 0.3, 0.07), 238)
    for left, top in ((0.08, 0.13), (0.4, 0.2), (0.83, 0.42)):
        puffs = [canvas.disc(left + 0.04 * k, top, r) for k, r in enumerate((0.025, 0.042, 0.03))]
        paint(np.maximum(np.minimum.reduce(puffs), y - top - 0.012), 165 + 120 * y)
    paint(canvas.ridge(0.56, 0.035, 3), 140)
    paint(canvas.ridge(0.62, 0.022, 8), 105)
    swell = np.sin(26 * np.log(np.maximum(y - 0.6, 0.01)) + 1.6 * np.sin(21 * x + 60 * y))
    glitter = np.exp(-(((x - 0.24) / 0.08) ** 2))
    paint(0.67 - y, 150 - 95 * y + 9 * swell + 70 * glitter * (1 + np.tanh(4 * swell)) / 2)
    paint(box(0.43, 0.6, 0.735, 0.42 * (y - 0.6)), np.where(x < 0.43, 232, 200))
    paint(box(0.43, 0.742, 0.765, 0.07 - 0.9 * (y - 0.742)), 35)
    roundness = 1 - 0.22 * np.tanh((x - 0.72) / 0.04)
    taper = 0.04 + 0.06 * (y - 0.27)
    paint(box(0.72, 0.27, 0.84, taper), 192 * roundness)
    for top in (0.36, 0.52, 0.68):
        paint(box(0.72, top, top + 0.08, taper), 62 * roundness)
        paint(box(0.72, top - 0.055, top - 0.025, 0.008), 40)
    paint(box(0.72, 0.195, 0.27, 0.032), 35)
    for centre in (0.701, 0.72, 0.739):
        paint(box(centre, 0.203, 0.25, 0.0065), 240)
    paint(box(0.72, 0.14, 0.197, 0.8 * (y - 0.14)), 45)
    paint(box(0.72, 0.262, 0.278, 0.058), 30)
    paint(box(0.88, 0.74, 0.86, 0.075), 210)
    paint(box(0.88, 0.695, 0.745, 0.045 + 0.9 * (y - 0.695)), 55)
    for centre in (0.84, 0.88, 0.92):
        paint(box(centre, 0.762, 0.79, 0.01), 45)
    shore = 0.83 + 0.9 * np.maximum(0.66 - x, 0) ** 1.5
    paint(canvas.ridge(0, 0.012, 1) + shore, 48)
    paint(canvas.ridge(0.07, 0.02, 5) + shore, 24)
    return Scan(canvas.pixels[..., 0], "YX")


def _balloons() -> Scan:
    canvas = _Canvas(320, 3)
    x, y, paint = canvas.x, canvas.y, canvas.paint
    paint(-1, canvas.shade([0, 0.45, 0.75], [(48, 96, 170), (150, 180, 215), (240, 200, 150)]))
    hills = [(160, 150, 180), (105, 115, 155), (60, 95, 110), (30, 65, 62)]
    for rank, colour in enumerate(hills):
        paint(canvas.ridge(0.72 + 0.07 * rank, 0.028, rank + 11), colour)
    for left, top, radius, colours in (
        (0.14, 0.55, 0.055, [(235, 230, 215), (120, 60, 150)]),
        (0.78, 0.42, 0.105, [(25, 140, 135), (235, 230, 210)]),
        (0.4, 0.28, 0.19, [(210, 50, 45), (238, 190, 50), (232, 228, 215), (238, 190, 50)]),
    ):
        down = (y - top) / radius
        dome = np.sqrt(np.maximum(1 - down**2, 1e-4))
        half = radius * np.maximum(np.where(down < 0.6, dome, 0.8 - 0.75 * (down - 0.6)), 0.01)
        across = np.clip((x - left) / half, -1, 1)
        gore = np.floor(np.arcsin(across[..., 0]) * 3.5 + 0.5).astype(int) % len(colours)
        neck = top + 1.35 * radius
        cloth = np.array(colours)[gore] * (1 - 0.16 * (across + 0.35) ** 2)
        paint(canvas.box(left, top - radius, neck, half), cloth)
        for side in (-1, 1):
            paint(canvas.box(left + side * 0.11 * radius, neck, neck + radius / 5, 1e-3), 50)
        paint(canvas.box(left, neck + radius / 5, neck + radius / 2.5, radius / 7), (95, 60, 35))
    return Scan(canvas.pixels, "YXC", colour=True)


def _stars() -> Scan:
    side, random = 256, np.random.default_rng(4)
    y, x = np.indices((side, side), np.float32)
    along, across = 0.87 * (x - 150) + 0.5 * (y - 110), 0.87 * (y - 110) - 0.5 * (x - 150)
    radius, angle = np.hypot(along, 1.6 * across), np.arctan2(1.6 * across, along)
    arms = ((1 + np.cos(2 * angle - 5.5 * np.log(radius + 6))) / 2) ** 2
    sky = 20 + 500 * np.exp(-radius / 5) + 230 * np.exp(-radius / 30) * (0.2 + arms)
    for top, left in random.uniform(4, side - 4, (150, 2)):
        peak = min(130 * (1 + random.pareto(1.2)), 2500)
        near = np.s_[int(top) - 4 : int(top) + 5, int(left) - 4 : int(left) + 5]
        sky[near] += peak * np.exp(-((y[near] - top) ** 2 + (x[near] - left) ** 2) / 1.6)
    return Scan(sky.astype(np.float32), "YX", unit="counts")


def _filaments() -> Scan:
    from scipy.ndimage import gaussian_filter

    shape, random = (24, 128, 128), np.random.default_rng(2)
    volume, length = np.zeros(shape, np.float32), np.linspace(0, 1, 500)
    for start in np.linspace(0, 2 * np.pi, 26, endpoint=False):
        angle = start + random.normal(0, 0.7) * length + 0.12 * np.sin(7 * length + 9 * start)
        radius = 14 + random.uniform(35, 49) * length
        depth = 12 + random.normal(0, 1) + random.uniform(-5, 5) * length**2
        path = depth, 64 + radius * np.sin(angle), 64 + radius * np.cos(angle)
        np.add.at(volume, tuple(np.rint(path).astype(int)), random.uniform(130, 260))
    z, y, x = np.indices(shape)
    nucleus = np.sqrt((2 * (z - 12)) ** 2 + (y - 64) ** 2 + (x - 64) ** 2)
    volume += 330 * np.exp(-((nucleus - 10) ** 2) / 2)
    data = 5 + gaussian_filter(volume, (0.9, 0.8, 0.8))
    return Scan(data, "ZYX", {"Z": 0.2, "Y": 0.1, "X": 0.1}, "µm", unit="photons")


def _spectrum() -> Scan:
    shift = np.linspace(200, 1800, 1024)
    peaks = [(385, 6, 240), (520, 4, 900), (548, 7, 310), (790, 45, 190), (1002, 3, 620)]
    peaks += [(1032, 5, 210), (1340, 60, 330), (1585, 22, 480), (1622, 8, 170)]
    lines = sum(height / (1 + ((shift - at) / width) ** 2) for at, width, height in peaks)
    return Scan((60 + 0.03 * shift + lines).astype(np.float32), "X", coordinates=shift)


def phantom(side: int, zoom: float = 1.0) -> Array:
    """The head of Shepp and Logan, "The Fourier reconstruction of a head section", with Toft's
    stronger contrast: values from 0 to 1, constant on each piece."""
    y, x = np.ogrid[1 : -1 : side * 1j, -1 : 1 : side * 1j]
    head = np.zeros((side, side))
    for value, width, height, left, up, degrees in (
        (1.0, 0.69, 0.92, 0.0, 0.0, 0),
        (-0.8, 0.6624, 0.874, 0.0, -0.0184, 0),
        (-0.2, 0.11, 0.31, 0.22, 0.0, -18),
        (-0.2, 0.16, 0.41, -0.22, 0.0, 18),
        (0.1, 0.21, 0.25, 0.0, 0.35, 0),
        (0.1, 0.046, 0.046, 0.0, 0.1, 0),
        (0.1, 0.046, 0.046, 0.0, -0.1, 0),
        (0.1, 0.046, 0.023, -0.08, -0.605, 0),
        (0.1, 0.023, 0.023, 0.0, -0.606, 0),
        (0.1, 0.023, 0.046, 0.06, -0.605, 0),
    ):
        turned = (x / zoom - left + 1j * (y / zoom - up)) * np.exp(-1j * np.radians(degrees))
        head += value * (np.hypot(turned.real / width, turned.imag / height) <= 1)
    return np.abs(head.round(9))


_PHOTONS = "poisson:gain=1,offset=0,read=0"
_SAMPLES = {
    "lighthouse": Sample(
        "Lighthouse",
        "A blurred, noisy picture",
        ".png",
        _lighthouse,
        "gaussian-blur:sigma=1.8",
        "gaussian:sigma=5",
        {"preset": "photo"},
    ),
    "balloons": Sample(
        "Balloons",
        "A noisy colour picture",
        ".png",
        _balloons,
        "identity",
        "gaussian:sigma=25",
        {"preset": "photo"},
    ),
    "stars": Sample(
        "Star field",
        "A galaxy in poor seeing",
        ".fits",
        _stars,
        "gaussian-blur:sigma=1.7",
        _PHOTONS,
        {"preset": "astronomy"},
    ),
    "filaments": Sample(
        "Filaments",
        "A 3-D fluorescence stack",
        ".tif",
        _filaments,
        "gaussian-blur:sigma=2x1.3x1.3",
        _PHOTONS,
        {"preset": "fluorescence"},
    ),
    "spectrum": Sample(
        "Spectrum",
        "Peaks in a noisy signal",
        ".csv",
        _spectrum,
        "identity",
        "gaussian:sigma=25",
        {"preset": "spectrum"},
    ),
}
NAMES = tuple(_SAMPLES)
