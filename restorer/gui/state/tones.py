"""From values to colours: levels, stretch and colour maps."""

from dataclasses import dataclass
from functools import cache

import numpy as np

from restorer.model.arrays import Array

# Layers of one group share their levels, so that they can be compared by eye.
GROUPS = {"picture": "Picture", "std": "Error bars", "residual": "Residual"}
STRETCHES = ("linear", "asinh", "log")
# Each from its darkest to its brightest colour, or else the name of one of pyqtgraph's.
COLOUR_MAPS: dict[str, tuple[str, ...]] = {
    "grey": ("000000", "ffffff"),
    "inverted": ("ffffff", "000000"),
    "viridis": (),
    "magma": (),
    "inferno": (),
    "cividis": (),
    "green": ("000000", "20d840", "e8ffe8"),
    "magenta": ("000000", "e030e0", "ffe8ff"),
    "blue–red": ("1c4f9c", "6fa8d6", "f6f6f6", "ee9070", "a81c2a"),
}
# The entry of a colour table that is left for what was not observed.
MISSING = 255
_MISSING_COLOUR = (84, 44, 96)
_SOFTNESS = {"asinh": 15.0, "log": 300.0}


def group_of(layer: str) -> str:
    return layer if layer in GROUPS else "picture"


@dataclass(frozen=True)
class Tone:
    """Levels of None follow the values."""

    colour_map: str = "grey"
    stretch: str = "linear"
    levels: tuple[float, float] | None = None

    def brightness(self, values: Array) -> Array:
        """From 0 to 1, and NaN where the values are."""
        low, high = self.levels or (0.0, 1.0)
        unit: Array = np.subtract(values, low, dtype=np.result_type(values, np.float32))
        unit /= high - low
        np.clip(unit, 0, 1, out=unit)
        if softness := _SOFTNESS.get(self.stretch):
            curve = np.arcsinh if self.stretch == "asinh" else np.log1p
            unit *= softness
            curve(unit, out=unit)
            unit /= float(curve(softness))
        return unit

    def pixels(self, values: Array) -> Array:
        """Red, green and blue for a colour picture; otherwise entries of `colour_table`."""
        unit, colour = self.brightness(values), values.ndim == 3
        unit *= 255 if colour else MISSING - 1
        unit += 0.5
        if (missing := np.isnan(unit)).any():
            np.copyto(unit, np.asarray(_MISSING_COLOUR if colour else MISSING), where=missing)
        return unit.astype(np.uint8, order="C")


@cache
def colour_table(name: str) -> list[int]:
    """256 colours, as 0xAARRGGBB."""
    if stops := COLOUR_MAPS[name]:
        places, colours = np.linspace(0, 1, len(stops)), [list(bytes.fromhex(s)) for s in stops]
    else:
        import pyqtgraph

        places, colours = pyqtgraph.colormap.get(name).getStops("byte")
    steps = np.linspace(0, 1, MISSING)
    channels = [np.interp(steps, places, channel) for channel in np.transpose(colours)[:3]]
    rows = np.vstack([np.column_stack(channels).round(), _MISSING_COLOUR]).astype(int)
    return [0xFF << 24 | red << 16 | green << 8 | blue for red, green, blue in rows.tolist()]


def automatic_levels(
    group: str, samples: list[Array], stretch: str = "linear"
) -> tuple[float, float]:
    """From sorted samples, leaving out their few most extreme values."""
    # A stretch is chosen to see faint things, at the cost of more highlights.
    one_in = 4000 if stretch == "linear" else 500
    ends = [(s[len(s) // 1000], s[-1 - len(s) // one_in]) for s in samples if len(s)] or [(0, 1)]
    low, high = float(np.min(ends)), float(np.max(ends))
    if group == "residual":
        low, high = -max(-low, high), max(-low, high)
    if low == high and (filled := [s for s in samples if len(s)]):
        low, high = float(min(s[0] for s in filled)), float(max(s[-1] for s in filled))
    return (low, high) if low < high else (low - (abs(low) or 1), high + (abs(low) or 1))


def suitable_tone(sample: Array, photograph: bool, sky: bool) -> Tone:
    """A photograph is shown as any viewer would, and a few very bright things by asinh."""
    if not len(sample):
        return Tone()
    middle, bright = sample[len(sample) // 2], sample[len(sample) * 99 // 100]
    for white in (1.0, 255.0, 65535.0) if photograph else ():
        if white / 3 < bright < white * 1.15:
            return Tone(levels=(0.0, white))
    return Tone(
        stretch="asinh" if sky or sample[-1] - middle > 10 * (bright - middle) > 0 else "linear"
    )


@dataclass(frozen=True, eq=False)
class Histogram:
    low: float
    high: float
    # From 0 to 1, on a scale that keeps rare values visible.
    heights: Array

    @classmethod
    def of(cls, sample: Array, levels: tuple[float, float]) -> "Histogram":
        low, high = levels
        if len(sample):
            reach = high - low
            low, high = (
                max(min(low, sample[0]), low - reach),
                min(max(high, sample[-1]), high + reach),
            )
        edges = np.linspace(low, high, 65)
        counts = np.sqrt(np.diff(np.searchsorted(sample, edges, "right")))
        return cls(float(low), float(high), counts / max(counts.max(), 1))

    @property
    def ramp(self) -> Array:
        """One row of values across the histogram, to colour."""
        return np.linspace(self.low, self.high, 128)[None]
