"""Trains a prior on a folder, stores it, and shows how well it does on images held out."""

import importlib.util
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING

import numpy as np
from PIL import Image
from tqdm import tqdm

from restorer.files import atomic
from restorer.model.errors import InputError, RestorerError

from .descent import Array
from .examples import read_examples
from .exercises import denoising

if TYPE_CHECKING:
    from .fitting import Prior

FORMAT_VERSION = 1
STEPS = 16_000
NOISE_LEVELS = (5, 15, 25, 50)
CHECKED_SIDE = 180


@dataclass(frozen=True)
class Validation:
    """Mean PSNR in dB on the images held out, by noise level in 255, and a picture of them."""

    noisy: dict[int, float]
    restored: dict[int, float]
    figure: Path

    def __str__(self) -> str:
        rows = [f"{n:>12} {self.noisy[n]:>9.2f} {self.restored[n]:>9.2f}" for n in self.noisy]
        return "\n".join(
            [
                "PSNR in dB on images held out of training:",
                f"{'noise in 255':>12} {'noisy':>9} {'restored':>9}",
                *rows,
                f"Clean, noisy and restored crops: {self.figure}",
            ]
        )


def figure_path(output: Path) -> Path:
    return output.parent / f"{output.stem}_validation.png"


def train_prior(folder: Path, output: Path, steps: int = STEPS, seed: int = 0) -> Validation:
    """Writes the prior to `output`, and its validation figure beside it."""
    if output.suffix != ".npz" or output.is_dir():
        raise InputError(f"{output}: a prior is stored in a file whose name ends in .npz.")
    if steps < 2:
        raise InputError(f"Training needs at least 2 steps, not {steps}.")
    training, held_out = read_examples(folder)
    if importlib.util.find_spec("torch") is None:
        raise RestorerError("Training needs PyTorch. In Restorer's source: pip install '.[train]'")
    from .fitting import fit

    output.parent.mkdir(parents=True, exist_ok=True)
    # Opened first, so that a folder that cannot be written to fails now and not after training.
    with atomic(output) as temporary, temporary.open("wb") as file:
        with tqdm(total=steps, desc="Training", unit="step", mininterval=1) as bar:
            prior = fit(training, steps, seed, bar.update)
        arrays = {"format_version": np.array(FORMAT_VERSION), **prior.arrays()}
        np.savez(file, allow_pickle=False, **arrays)
    return _validate(prior, [_centre(plane) for plane in held_out], figure_path(output))


def _centre(plane: Array) -> Array:
    sides = [min(length, CHECKED_SIDE) // 4 * 4 for length in plane.shape]
    top, left = ((length - side) // 2 for length, side in zip(plane.shape, sides, strict=True))
    return plane[top : top + sides[0], left : left + sides[1]]


def _validate(prior: "Prior", crops: list[Array], figure: Path) -> Validation:
    rng = np.random.default_rng(0)
    noisy, restored = dict.fromkeys(NOISE_LEVELS, 0.0), dict.fromkeys(NOISE_LEVELS, 0.0)
    shown = min(len(crops), 4)
    picture = Image.new("L", (3 * CHECKED_SIDE, shown * CHECKED_SIDE))
    for sigma in NOISE_LEVELS:
        for row, crop in enumerate(crops):
            exercise = denoising(crop[None], np.array([sigma], np.float32), rng)
            truth, data, estimate = exercise.truth, exercise.start, prior.restore(exercise)
            for scores, image in [(noisy, data), (restored, estimate)]:
                error = sigma * float(np.sqrt(np.mean((image - truth) ** 2)))
                scores[sigma] += 20 * float(np.log10(255 / error)) / len(crops)
            if sigma == 25 and row < shown:
                for column, image in enumerate([truth, data, estimate]):
                    grey = np.clip(sigma * (image[0] - truth.min()), 0, 255).astype(np.uint8)
                    picture.paste(
                        Image.fromarray(grey), (column * CHECKED_SIDE, row * CHECKED_SIDE)
                    )
    with atomic(figure) as temporary:
        picture.save(temporary, "PNG")
    return Validation(noisy, restored, figure)
