"""Figure 7.2: the Shepp–Logan phantom from 9p/16 random signs.

The thesis sets its log prior against TV minimisation. The mean under l1 at the same weight is
drawn as well, to tell what comes from averaging and what from the prior.
"""

from typing import Any

import numpy as np
from matplotlib.figure import Figure

from restorer.model.arrays import Array
from restorer.samples import phantom

from .drawing import ESTIMATE, RIVAL, TRUTH, picture
from .runs import NOISE_RULES, Runs, Work, psnr, record, taken

# A close-up, as in the thesis.
_ZOOM = 1.4
# A difference below this is no difference: a thousandth of the faintest feature's contrast.
_FLAT = 1e-4


def draw(figure: Figure, runs: Runs, small: bool) -> Work[dict[str, Any]]:
    truth = phantom(32 if small else 160, _ZOOM)
    data = taken(truth, "random-projection", "text")
    tv = {"analysis": "gradient", "penalty": "l1"}
    minimiser = yield from runs.undo(0.2, data, sampler="proximal-descent", **tv)
    results = {
        "TV minimiser": minimiser,
        "EWA, l1": (yield from runs.undo(0.1, data, weight=minimiser.report["weight"], **tv)),
        "EWA, log": (
            yield from runs.undo(
                0.7, data, analysis="gradient", penalty="log", steps=300 if small else 3000
            )
        ),
    }

    figure.set_size_inches(11, 5.6)
    axes = figure.subplot_mosaic([["truth", *results], ["row"] * 4], height_ratios=[1.1, 1])
    row = round(0.43 * len(truth))
    picture(axes["truth"], truth, "truth", 0.5)
    axes["truth"].axhline(row, color=RIVAL, linewidth=0.6)
    axes["row"].plot(truth[row], color=TRUTH, linewidth=1, label="truth")
    estimates = {}
    for (name, result), colour in zip(results.items(), (RIVAL, "#009e73", ESTIMATE), strict=True):
        score = psnr(result.estimate, truth, 1.0)
        picture(axes[name], result.estimate, f"{name}: {score:.1f} dB", 0.5)
        axes["row"].plot(result.estimate[row], color=colour, linewidth=1.2, label=name)
        estimates[name] = record(result) | {
            "psnr": score,
            "flat_share": float(np.mean(_slopes(result.estimate) < _FLAT)),
            "profile": result.estimate[row].round(4).tolist(),
        }
    axes["row"].set(xlabel=f"along row {row}", ylim=(-0.05, 0.45), xlim=(0, len(truth) - 1))
    axes["row"].legend(ncols=4, loc="upper center")
    return {
        "side": len(truth),
        "measurements": data.data.size,
        "noise": NOISE_RULES["text"],
        "active_groups": int(np.count_nonzero(_slopes(truth))),
        "row": row,
        "true_profile": truth[row].tolist(),
        "estimates": estimates,
    }


def _slopes(image: Array) -> Array:
    return np.asarray(np.hypot(np.diff(image, axis=0)[:, :-1], np.diff(image, axis=1)[:-1]))
