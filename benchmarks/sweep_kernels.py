"""The rows of step.py, samplers.py and penalties.py, which are imported only when they run."""

from functools import partial

import numpy as np
import sweep_steps
from common import best_time, photographs
from sweep_rows import Row

from restorer.engine.threads import thread_count


def deepinv_time(data, blurred, steps):
    """Its own Langevin step on total variation, without running moments."""
    import deepinv
    import step
    import torch

    y = torch.from_numpy(np.nan_to_num(data))[None, None]
    if blurred:
        kernel = torch.from_numpy(np.outer(step.LINE, step.LINE))[None, None]
        physics = deepinv.physics.BlurFFT(y.shape[1:], kernel)
    else:
        physics = deepinv.physics.Inpainting(
            y.shape[1:], torch.from_numpy(~np.isnan(data))[None] * 1.0
        )
    iterator = deepinv.sampling.ULAIterator(
        {"step_size": step.SIZE, "alpha": step.WEIGHT, "sigma": 1}
    )
    terms = deepinv.optim.L2(step.SIGMA), deepinv.optim.TVPrior()

    def run():
        state = {"x": y}
        for number in range(steps):
            state = iterator(state, y, physics, *terms, number)

    with torch.no_grad():
        return best_time(run, 2) / steps


def langevin(side, name):
    import step

    for problem, operator in step.PROBLEMS.items():
        (data, steps), blurred = step.problem(side, operator), operator != "identity"
        ours = step.our_time(data, operator, 20 * steps)
        others = {
            "NumPy": step.numpy_time(data, blurred, steps // 4),
            "deepinv": deepinv_time(data, blurred, steps // 4),
        }
        notes = [f"{ours / data.size * 1e9:.2f} ns a pixel"]
        notes += [f"{ours / seconds:.3f}× {peer}" for peer, seconds in others.items()]
        jax = step.jax_time(data, blurred, steps)
        yield Row(f"{name}, {problem}", ours, "jitted JAX", jax, ", ".join(notes), most=1 / 7)


def denoising(name):
    import samplers

    for weight in samplers.WEIGHTS:
        ours, peer, above = samplers.against_chambolle(photographs("set12")[0], weight)
        note = f"to an energy {above:+.0e} from the peer's at 4,000 steps"
        yield Row(f"{name}, weight {weight}", ours, "scikit-image TV", peer, note, most=1 / 20)


def mixing(name):
    import samplers

    truth, slow = photographs()[0][100:228, 100:228], samplers.SLOW_STEPS
    for label, case in samplers.CASES.items():
        fewer = samplers.steps_to_match(truth, *case, None)
        note = "to the same error in the mean"
        yield Row(
            f"{name}, {label}", slow / fewer, "`semi-fblmc`", slow, note, most=1 / 12, counted=True
        )


def separable(name):
    import penalties

    data, all_of_them = penalties.problem(256)
    for sampler in ("kinetic", "proximal-descent"):
        times = penalties.step_times(data, all_of_them, sampler, 800)
        note = all_of_them[times.argmax()].name
        yield Row(f"{name}, `{sampler}`", times.max(), "`l1`", times[0], note, most=2)


def volume(shape, side, name):
    """For as many unknowns: under a blur, a stack has the larger margin."""
    usual = {"noise": "gaussian:sigma=5", "analysis": "gradient", "penalty": "l1"}

    def seconds(operator, shape):
        chosen = usual | {"operator": operator}
        walker = sweep_steps.walker_for(chosen, shape, False, thread_count(None))
        return best_time(partial(walker.advance, 16), 3) / 16 * side**2 / walker.x.size

    for label, operator in (("denoising", "identity"), ("blur", "gaussian-blur:sigma=1.6")):
        deep, flat = seconds(operator, shape), seconds(operator, (side, side))
        yield Row(f"{name}, {label}", deep, f"{side}²", flat, "for as many unknowns", most=2)


ROWS = {
    **{f"TV Langevin step, {side}²": partial(langevin, side) for side in (128, 512, 2048)},
    "TV denoising, 256²": denoising,
    "mixing of `kinetic`": mixing,
    "slowest separable penalty": separable,
    "TV step, 64×128×128": partial(volume, (64, 128, 128), 1024),
    "TV step, 64×256×256": partial(volume, (64, 256, 256), 2048),
}


def tasks():
    return {name: partial(rows, name) for name, rows in ROWS.items()}
