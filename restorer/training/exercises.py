"""Random restoration problems with known answers, cut from clean images."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Literal

import numpy as np
from scipy import fft, ndimage

from restorer.model.guidance import Conditions

from .descent import Array, Band, minimise, prior_gradient

Kind = Literal["noise", "blur", "holes"]

SIDE = 56  # of a crop
CROPS = 6  # in a batch
MAX_PRECISION = 60.0  # cleaner data than this would only slow the descent


@dataclass(frozen=True)
class Exercise:
    """A batch of crops, each in units of its own `scale`, with the prior at weight 1."""

    kind: Kind
    truth: Array
    start: Array
    curvature: Array  # of the data term: for each frequency under blur, else for each pixel
    pull: Array  # minus the data term's gradient at zero
    scale: Array
    hints: Array

    def solve(
        self,
        bands: Sequence[Band],
        stiffness: float,
        start: Array,
        steps: int,
        force: Array | None = None,
    ) -> Array:
        """The minimiser of the energy less ⟨force, x⟩. Lost data take more steps than asked."""
        pull = self.pull if force is None else self.pull + force

        def gradient(x: Array) -> Array:
            if self.kind == "blur":
                data_term: Array = fft.irfft2(self.curvature * fft.rfft2(x), x.shape[1:])
            else:
                data_term = self.curvature * x
            return prior_gradient(x, bands) + data_term - pull

        step = 1.1 / (stiffness + self.curvature.max((1, 2), keepdims=True))
        if self.kind != "noise":
            return minimise(gradient, start, step, 0.88, steps * 5 // 2)
        root = (stiffness + 1) ** 0.5
        return minimise(gradient, start, step, (root - 1.2) / (root + 1.2), steps)


def denoising(truth: Array, sigma: Array, rng: np.random.Generator) -> Exercise:
    truth = (truth - truth.mean((1, 2), keepdims=True)) / sigma[:, None, None]
    noisy = truth + rng.standard_normal(truth.shape, np.float32)
    ones, hints = np.ones((len(truth), 1, 1), np.float32), np.zeros((len(truth), 3), np.float32)
    return Exercise("noise", truth, noisy, ones, noisy, sigma, hints)


def draw(kind: Kind, images: Sequence[Array], rng: np.random.Generator) -> Exercise:
    """A batch from images whose values span about 255."""
    chosen = [images[index] for index in rng.integers(len(images), size=CROPS)]
    crops = np.array([_crop(image, rng) for image in chosen])
    if kind == "noise":
        return denoising(crops, rng.uniform(1.4, 7.5, CROPS).astype(np.float32) ** 2, rng)
    parts = [
        _degrade(kind, crop - crop.mean(), float(image[::4, ::4].std()), rng)
        for crop, image in zip(crops, chosen, strict=True)
    ]
    return Exercise(kind, *(np.array(part, np.float32) for part in zip(*parts, strict=True)))


def _crop(image: Array, rng: np.random.Generator) -> Array:
    top, left = (rng.integers(length - SIDE + 1) for length in image.shape)
    crop = np.rot90(image[top : top + SIDE, left : left + SIDE], int(rng.integers(4)))
    return crop[:: rng.choice([-1, 1])]


def _degrade(
    kind: Kind, truth: Array, contrast: float, rng: np.random.Generator
) -> tuple[object, ...]:
    """The fields of an `Exercise` for one crop."""
    sigma = float(np.exp(rng.uniform(np.log(0.6), np.log(20))))
    noise = sigma * rng.standard_normal(truth.shape)
    if kind == "blur":
        kernel = _kernel(rng)
        transfer = fft.rfft2(fft.ifftshift(kernel))
        start = fft.irfft2(transfer * fft.rfft2(truth)) + noise
        curvature = abs(transfer) ** 2
        pull = fft.irfft2(transfer.conj() * fft.rfft2(start))
        lost, missing = max(1 - float((kernel**2).sum()), 0), 0.0
    else:
        curvature = _mask(rng)
        pull = curvature * (truth + noise)
        nearby = ndimage.gaussian_filter(pull, 1.2) / (
            ndimage.gaussian_filter(curvature, 1.2) + 1e-9
        )
        start = np.where(curvature, pull, nearby)
        lost = missing = 1 - float(curvature.mean())
    # The contrast varies, so that the guide does not lean on its exact value.
    conditions = Conditions(sigma, contrast * rng.lognormal(0, 0.2), lost, missing)
    scale = conditions.scale
    precision = min((scale / sigma) ** 2 / conditions.weight, MAX_PRECISION)
    return (
        truth / scale,
        start / scale,
        precision * curvature,
        precision * pull / scale,
        scale,
        conditions.hints,
    )


def _kernel(rng: np.random.Generator) -> Array:
    """A Gaussian, a disc or the path of a shaking hand, centred in a crop."""
    radius = np.hypot(*(np.mgrid[:SIDE, :SIDE] - SIDE // 2))
    choice = rng.random()
    if choice < 0.45:
        kernel = np.exp(-0.5 * (radius / rng.uniform(0.5, 2.6)) ** 2)
    elif choice < 0.6:
        kernel = np.clip(rng.uniform(1.5, 5) - radius, 0, 1)
    else:
        velocity = rng.standard_normal(2) * 4 + rng.standard_normal((100, 2)).cumsum(0)
        path = velocity.cumsum(0)
        path = (path - path.mean(0)) * rng.uniform(4, 20) / np.ptp(path, axis=0).max()
        edges = np.arange(SIDE + 1) - SIDE // 2 - 0.5
        visits = np.histogram2d(path[:, 0], path[:, 1], [edges, edges])[0]
        kernel = ndimage.gaussian_filter(visits, rng.uniform(0.3, 0.7))
    return np.asarray(kernel / kernel.sum(), np.float32)


def _mask(rng: np.random.Generator) -> Array:
    """Ones where observed: pixels are lost singly, or in small blotches."""
    if rng.random() < 0.8:
        return (rng.random((SIDE, SIDE)) > rng.uniform(0.02, 0.85)).astype(np.float32)
    field = ndimage.gaussian_filter(rng.standard_normal((SIDE, SIDE)), rng.uniform(0.7, 2))
    return np.asarray(field > np.quantile(field, rng.uniform(0.02, 0.3)), np.float32)
