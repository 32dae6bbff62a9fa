"""The data that are open."""

from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import Any

import numpy as np

from restorer import samples
from restorer.files import split_part
from restorer.files.requests import PartNeeded
from restorer.inputs import load
from restorer.model.arrays import Array
from restorer.model.recipe import Recipe
from restorer.model.scan import Scan
from restorer.parts import Parts
from restorer.simulation import simulate

from .frames import Frame, is_colour
from .tones import Tone, automatic_levels, suitable_tone

# The images in a file that holds several, each with the path that names it.
Contents = dict[str, Path]


@dataclass(frozen=True, eq=False)
class Document:
    """Making one reads or computes: do it on a worker thread."""

    name: str
    scan: Scan
    # What the data were simulated from.
    clean: Scan | None = None
    # The recipe to begin with, where the data come with one.
    recipe: Recipe | None = None
    # The file as it was named, with the part of it that was chosen.
    source: Path | None = None
    tone: Tone = field(init=False)

    def __post_init__(self) -> None:
        Parts(self.scan)
        object.__setattr__(self, "tone", self._suitable_tone())

    @classmethod
    def of_file(cls, path: str | Path) -> "Document | Contents":
        path = Path(path).absolute()
        try:
            return cls(path.name, load(path), source=path)
        except PartNeeded as error:
            file, _ = split_part(path)
            return {name: Path(f"{file}[{name}]") for name in error.names}

    @classmethod
    def of_sample(cls, name: str) -> "Document":
        sample = samples.sample(name)
        return cls(sample.title, sample.scan, sample.clean, sample.recipe)

    @classmethod
    def of_pixels(cls, pixels: Array) -> "Document":
        """From red, green and blue, as the clipboard holds even a grey picture."""
        grey = (pixels == pixels[..., :1]).all()
        return cls("Pasted picture", load(pixels[..., 0].copy()) if grey else load(pixels, -1))

    def degraded(self, operator: Any, noise: Any, seed: int, hidden: float = 0.0) -> "Document":
        """A share of the data, chosen at random, may be `hidden` too."""
        clean = self.clean or self.scan
        made = simulate(clean, operator, noise, seed=seed)
        scan = made.scan
        if hidden:
            shape = (*scan.data.shape[:-1], 1) if scan.colour else scan.data.shape
            lost = np.random.default_rng([seed, 1]).random(shape) < hidden
            scan = replace(scan, data=np.where(lost, np.nan, scan.data))
        name = f"{self.name.removesuffix(' (simulated)')} (simulated)"
        return Document(name, scan, clean, Recipe(operator=made.operator, noise=made.noise))

    def with_truth(self, path: str | Path) -> "Document":
        return Document(self.name, self.scan, load(path), source=self.source)

    @property
    def truth(self) -> Array | None:
        return None if self.clean is None else self.clean.data

    @cached_property
    def frame(self) -> Frame:
        return Frame(self.scan, {"data": self.scan.data, "truth": self.truth}.get)

    @cached_property
    def lengths(self) -> dict[str, int]:
        return self.scan.lengths

    @property
    def is_signal(self) -> bool:
        return "Y" not in self.lengths

    @property
    def is_colour(self) -> bool:
        return is_colour(self.scan.data, self.scan)

    @property
    def sliders(self) -> dict[str, int]:
        """The length of each axis that is not seen all at once."""
        hidden = "TZ" if self.is_colour else "TZC"
        return {axis: n for axis, n in self.lengths.items() if axis in hidden and n > 1}

    @property
    def summary(self) -> str:
        sides = " × ".join(str(self.lengths[axis]) for axis in "XYZ" if axis in self.lengths)
        facts = [f"{sides} samples" if self.is_signal else sides]
        facts += ["colour"] * self.is_colour
        words = {"T": "time points", "C": "signals" if self.is_signal else "channels"}
        facts += [f"{n} {words[axis]}" for axis, n in self.sliders.items() if axis in words]
        return ", ".join([*facts, self.scan.data.dtype.name])

    @property
    def modest_noise(self) -> float:
        """A level to offer for a simulation."""
        low, high = automatic_levels("picture", [self.frame.sample("data", 0)])
        return float(f"{0.025 * (high - low):.1g}")

    def _suitable_tone(self) -> Tone:
        photograph = self.is_colour or self.scan.data.dtype.name == "uint8"
        sky = self.scan.format == "fits" or (self.recipe or Recipe()).preset == "astronomy"
        return suitable_tone(self.frame.sample("data", 0), photograph, sky)
