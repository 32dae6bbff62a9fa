"""Small pictures of the samples, for the start page."""

from dataclasses import replace

import numpy as np

from restorer import samples
from restorer.model.arrays import Array

from .tones import Tone, automatic_levels

_TONES = {"astronomy": Tone("magma", "asinh"), "fluorescence": Tone("green")}


def thumbnail(name: str) -> tuple[Array, Tone]:
    """A signal, or a picture: the data on the left, and the truth on the right."""
    sample = samples.sample(name)
    data, truth = sample.scan.data, sample.truth
    if data.shape != truth.shape:
        data = truth
    if sample.scan.axes == "ZYX":
        data, truth = data.max(axis=0), truth.max(axis=0)
    if data.ndim == 1:
        joined = np.r_[data[: len(data) // 2], truth[len(data) // 2 :]]
        return (joined - joined.min()) / np.ptp(joined), Tone()
    half = data.shape[1] // 2
    joined = np.hstack([data[:, :half], truth[:, half:]])
    ordered = np.sort(joined, axis=None)
    tone = _TONES.get(sample.recipe.preset or "", Tone())
    return joined, replace(tone, levels=automatic_levels("picture", [ordered], tone.stretch))
