"""Figure 7.3: a ±1 signal from twice as many random signs, by FBLMC with the linf penalty."""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from restorer import theory

from .drawing import signal
from .runs import NOISE_RULES, Runs, Work, record, taken

_PIECES = [1.0, -1, -1, 1, -1, 1, 1, 1, -1, -1, 1, -1, -1, -1, 1, 1]


def draw(figure: Figure, runs: Runs, small: bool) -> Work[dict[str, Any]]:
    truth = np.repeat(_PIECES, 2 if small else 8)
    data = taken(truth, "random-projection:ratio=2", "text")
    operator: Any = data.operator
    matrix = operator.matrix(data.data.size).astype(float)
    rule = theory.anti_sparsity(matrix, data.noise.settings()["sigma"] if data.noise else 1.0)
    choices = rule.choices | {"sampler": "fblmc", "steps": 1000 if small else None}
    results = {
        "EWA, weight from the data": (
            yield from runs.undo(0.6, data, **choices | {"weight": None})
        ),
        "EWA, weight of Corollary 4.4.9": (yield from runs.undo(0.4, data, **choices)),
    }
    estimates = {name: result.estimate for name, result in results.items()}
    estimates["least squares"] = np.linalg.lstsq(matrix, data.data)[0]

    figure.set_size_inches(9, 6.3)
    numbers = {}
    grid = figure.subplots(len(estimates), sharex=True, sharey=True)
    for axes, (name, estimate) in zip(grid, estimates.items(), strict=True):
        error = float(np.sqrt(np.mean((estimate - truth) ** 2)))
        wrong = int(np.count_nonzero(np.sign(estimate) != truth))
        signal(axes, truth, estimate, f"{name}: RMS error {error:.2f}, {wrong} wrong signs")
        numbers[name] = (record(results[name]) if name in results else {}) | {
            "error": error,
            "wrong_signs": wrong,
            "estimate": estimate.round(4).tolist(),
        }
    figure.legend(*grid[0].get_legend_handles_labels(), ncols=2, loc="outside lower center")
    return {
        "measurements": data.data.size,
        "noise": NOISE_RULES["text"],
        "truth": truth.tolist(),
        "estimates": numbers,
    }
