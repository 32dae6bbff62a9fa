"""Draws the pictures of the walk-throughs: python docs/walkthroughs/pictures.py"""

from pathlib import Path

import numpy as np
from matplotlib.colors import Normalize, PowerNorm
from matplotlib.figure import Figure

import restorer
from restorer.samples import sample

FOLDER = Path(__file__).parent


def restored(name, **options):
    chosen = sample(name)
    return chosen.scan, restorer.restore(chosen.scan, recipe=chosen.recipe, **options)


def panels(file, data, estimate, std, norm=None):
    figure = Figure((8.4, 2.9), layout="constrained")
    left, middle, right = figure.subplots(1, 3)
    left.imshow(data, "gray", norm)
    middle.imshow(estimate, "gray", norm)
    figure.colorbar(right.imshow(std, "magma", Normalize(0, np.percentile(std, 99.5))), shrink=0.8)
    for axes, title in (left, "Data"), (middle, "Restored"), (right, "Error bar"):
        axes.set_title(title, fontsize=10)
        axes.set_axis_off()
    figure.savefig(FOLDER / file, dpi=110, pil_kwargs={"quality": 85})


def photograph():
    scan, result = restored("balloons", preset="photo")
    data, estimate = (np.clip(values / 255, 0, 1) for values in (scan.data, result.estimate))
    panels("photograph.jpg", data, estimate, result.std.mean(-1))


def fluorescence():
    scan, result = restored("filaments")
    planes = (values[12] for values in (scan.data, result.estimate, result.std))
    panels("fluorescence.jpg", *planes, PowerNorm(0.7, 0, 420))


def star_field():
    scan, result = restored("stars")
    panels("star-field.jpg", scan.data, result.estimate, result.std, PowerNorm(0.5, 10, 600))


def spectrum():
    scan, result = restored("spectrum")
    figure = Figure((8.4, 2.9), layout="constrained")
    axes, x = figure.subplots(), scan.coordinates
    axes.plot(x, scan.data, ".", color="0.6", markersize=2, label="Data")
    axes.plot(x, result.estimate, linewidth=1, label="Restored")
    axes.fill_between(x, *result.interval(0.9), alpha=0.3, linewidth=0, label="90% band")
    axes.set_xlim(x[0], x[-1])
    axes.legend(frameon=False)
    figure.savefig(FOLDER / "spectrum.png", dpi=110)


if __name__ == "__main__":
    for draw in photograph, fluorescence, star_field, spectrum:
        draw()
