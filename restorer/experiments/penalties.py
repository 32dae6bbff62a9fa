"""Figure 7.4: l1, FIRM and SCAD on the gradient, by Semi-FBLMC, for three ways of taking data."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from restorer.samples import sample

from .drawing import picture
from .runs import NOISE_RULES, Runs, Work, psnr, record, taken

_PENALTIES = {"l1": "l1", "firm": "FIRM", "scad": "SCAD"}
_PEAK = 255.0


def draw(figure: Figure, runs: Runs, small: bool) -> Work[dict[str, Any]]:
    side = 24 if small else 128
    fine = sample("lighthouse").truth.astype(float)
    truth = fine.reshape(side, len(fine) // side, side, -1).mean(axis=(1, 3))
    kept = np.random.default_rng(0).permutation(truth.size) >= truth.size // 5
    # The operator, the share of the time that it takes, and the steps.
    problems = {
        "inpainting": ({"name": "mask", "file": kept.reshape(truth.shape)}, 0.05, 50_000),
        "deconvolution": ("gaussian-blur:sigma=1,boundary=periodic", 0.05, 50_000),
        "compressed sensing": ("random-projection", 0.9, 5000),
    }

    figure.set_size_inches(8.4, 6.9)
    numbers: dict[str, Any] = {}
    grid = figure.subplots(len(problems), 1 + len(_PENALTIES))
    for (first, *others), (name, (operator, share, steps)) in zip(
        grid, problems.items(), strict=True
    ):
        data = taken(truth, operator, "toolbox")
        if data.data.shape == truth.shape:
            picture(first, np.nan_to_num(data.data), f"{name}: data", _PEAK)
        else:
            picture(first, truth, f"{name}: truth", _PEAK)
        numbers[name] = {"measurements": int(np.sum(~np.isnan(data.data)))}
        for axes, (penalty, label) in zip(others, _PENALTIES.items(), strict=True):
            result = yield from runs.undo(
                share / len(_PENALTIES),
                data,
                analysis="gradient",
                penalty=penalty,
                sampler="semi-fblmc",
                steps=300 if small else steps,
            )
            score = psnr(result.estimate, truth, _PEAK)
            picture(axes, result.estimate, f"EWA, {label}: {score:.1f} dB", _PEAK)
            numbers[name][penalty] = record(result) | {"psnr": score}
    return {"side": side, "noise": NOISE_RULES["toolbox"], "problems": numbers}
