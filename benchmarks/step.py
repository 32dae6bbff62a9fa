"""One Semi-FBLMC step with total variation, random numbers and running moments included.

Ours is timed between the snapshots of a run while it samples, and the median step is taken.
The peers take the same step in float32: a jitted JAX loop, and plain NumPy.

    python benchmarks/step.py [SIDE ...]
"""

import sys
import time
from functools import partial

import jax
import jax.numpy as jnp
import numpy as np
from common import best_time, photographs, print_table
from scipy import fft, ndimage

import restorer
from restorer.api import snapshots

SIGMA, WEIGHT, BLUR, SMOOTHING, SIZE = 5.0, 0.1, 1.6, 10.0, 0.6
RADIUS = int(4 * BLUR + 0.5)
LINE = np.exp(-0.5 * (np.arange(-RADIUS, RADIUS + 1) / BLUR) ** 2)
LINE = (LINE / LINE.sum()).astype(np.float32)
PROBLEMS = {
    "inpainting": "identity",
    "periodic blur": f"gaussian-blur:sigma={BLUR},boundary=periodic",
}


def step(xp, data_gradient, state, noise):
    """For NumPy and for JAX alike."""
    x, total, squares = state
    down = xp.diff(x, axis=0, append=x[-1:])
    across = xp.diff(x, axis=1, append=x[:, -1:])
    share = xp.minimum(1 / SMOOTHING, WEIGHT / xp.sqrt(down * down + across * across + 1e-30))
    down, across = share * down, share * across
    divergence = down + across - xp.roll(down, 1, 0) - xp.roll(across, 1, 1)
    x = x - SIZE * (data_gradient(x) - divergence) + (2 * SIZE) ** 0.5 * noise
    return x, total + x, squares + x * x


def data_gradients(xp, transforms, data, blurred):
    """Each reasonable way to write ∇F. The peer is credited with its fastest."""
    if not blurred:
        observed, known = xp.asarray(~np.isnan(data), np.float32), xp.asarray(np.nan_to_num(data))
        return [lambda x: observed * (x - known) / SIGMA**2]
    kernel = np.zeros(data.shape, np.float32)
    kernel[: len(LINE), : len(LINE)] = np.outer(LINE, LINE)
    response = xp.asarray(fft.rfft2(np.roll(kernel, (-RADIUS, -RADIUS), (0, 1))).real)
    pulled = transforms.irfft2(response * transforms.rfft2(xp.asarray(data)), data.shape)
    power, known, rows, columns = response**2, xp.asarray(data), *data.shape

    def blur(x):
        if xp is np:
            return ndimage.convolve1d(
                ndimage.convolve1d(x, LINE, 0, mode="wrap"), LINE, mode="wrap"
            )
        x = xp.pad(x, RADIUS, mode="wrap")
        x = sum(weight * x[i : i + rows] for i, weight in enumerate(LINE.tolist()))
        return sum(weight * x[:, i : i + columns] for i, weight in enumerate(LINE.tolist()))

    return [
        lambda x: (transforms.irfft2(power * transforms.rfft2(x), data.shape) - pulled) / SIGMA**2,
        lambda x: blur(blur(x) - known) / SIGMA**2,
    ]


def numpy_time(data, blurred, steps):
    random, start = np.random.default_rng(0), np.nan_to_num(data)

    def run(gradient):
        state = start, 0 * start, 0 * start
        for _ in range(steps):
            state = step(np, gradient, state, random.standard_normal(data.shape, np.float32))
        assert state[0].dtype == np.float32

    with fft.set_workers(-1):
        ways = data_gradients(np, fft, data, blurred)
        return min(best_time(partial(run, way), 2) for way in ways) / steps


def jax_time(data, blurred, steps):
    start, key = jnp.asarray(np.nan_to_num(data)), jax.random.key(0)

    def timed(gradient):
        def body(number, state):
            noise = jax.random.normal(jax.random.fold_in(key, number), data.shape)
            return step(jnp, gradient, state, noise)

        run = jax.jit(lambda x: jax.lax.fori_loop(0, steps, body, (x, 0 * x, 0 * x)))
        return best_time(lambda: jax.block_until_ready(run(start)), 3)

    return min(map(timed, data_gradients(jnp, jnp.fft, data, blurred))) / steps


def our_time(data, operator, steps):
    options = {
        "operator": operator,
        "noise": f"gaussian:sigma={SIGMA}",
        "analysis": "gradient",
        "penalty": "l1",
        "sampler": "semi-fblmc",
        "weight": WEIGHT,
        "temperature": 1,
        "steps": steps,
        # One tile, as the peers have.
        "tile": max(data.shape),
    }

    def run():
        marks = [
            (snapshot.step, time.perf_counter())
            for snapshot in snapshots(data, options, watch=False)
            if snapshot.phase == "sampling"
        ]
        counts, seconds = np.diff(marks, axis=0).T
        return np.median(np.repeat(seconds / np.maximum(counts, 1), counts.astype(int)))

    return min(run() for _ in range(3))


def problem(side, operator):
    """The data, and how many steps make a peer's run long enough to time."""
    clean = np.pad(photographs("set12")[-1], (0, side), mode="symmetric")[:side, :side]
    data = restorer.simulate(clean, operator, f"gaussian:sigma={SIGMA}").data.astype(np.float32)
    if operator == "identity":
        data[np.random.default_rng(0).random(data.shape) < 0.5] = np.nan
    return data, max(int(2e7 / data.size), 8)


def main(sides):
    rows = []
    for side in sides:
        for name, operator in PROBLEMS.items():
            (data, steps), blurred = problem(side, operator), operator != "identity"
            ours = our_time(data, operator, 40 * steps)
            peers = jax_time(data, blurred, steps), numpy_time(data, blurred, steps // 2)
            ratios = (f"{seconds / ours:.1f}×" for seconds in peers)
            rows.append([f"{side}²", name, f"{ours / data.size * 1e9:.2f}", *ratios])
    print_table(["Size", "Problem", "ns a pixel", "Faster than JAX", "Faster than NumPy"], rows)


if __name__ == "__main__":
    main([int(side) for side in sys.argv[1:]] or [128, 512, 2048])
