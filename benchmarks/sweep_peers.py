"""What other libraries do for each job.

Each is `function(case, setting)`. The true noise level and blur are given to them. All
import their library themselves, so that a process of its own pays only for the one it uses.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np


class Peer(NamedTuple):
    name: str
    run: Callable
    settings: Sequence = (None,)

    @property
    def library(self):
        known = {"BM3D": "bm3d", "PyProximal": "pyproximal"}
        return known.get(self.name.split()[0], "skimage.restoration")


def _chambolle(case, strength):
    from skimage.restoration import denoise_tv_chambolle

    return denoise_tv_chambolle(case.data, strength * case.sigma, channel_axis=case.channel_axis)


def _median_then_chambolle(case, strength):
    from scipy.ndimage import median_filter

    return _chambolle(case._replace(data=median_filter(case.data, 3)), strength)


def _bm3d(case, _):
    import bm3d

    return (bm3d.bm3d if case.channel_axis is None else bm3d.bm3d_rgb)(case.data, case.sigma)


def _cycle_spinning(case, method):
    from skimage.restoration import cycle_spin, denoise_wavelet

    options = {"sigma": case.sigma, "wavelet": "sym4", "method": method, "rescale_sigma": False}
    return cycle_spin(case.data, denoise_wavelet, 3, func_kw=options, workers=1)


def _biharmonic(case, _):
    from skimage.restoration import inpaint_biharmonic

    holes = np.isnan(case.data) if case.channel_axis is None else np.isnan(case.data).any(axis=-1)
    return inpaint_biharmonic(np.nan_to_num(case.data), holes, channel_axis=case.channel_axis)


def _mirrored(function, case):
    """These peers assume that the picture repeats or ends, so it is mirrored for them."""
    pairs = list(zip(case.kernel.shape, case.data.shape, strict=True))
    margins = [min(side // 2, length // 4) for side, length in pairs]
    result = function(np.pad(case.data, [(n, n) for n in margins], "reflect"))
    return result[tuple(slice(n, -n or None) for n in margins)]


def _richardson_lucy(case, iterations):
    from skimage.restoration import richardson_lucy

    return _mirrored(lambda y: richardson_lucy(y.clip(0), case.kernel, iterations, False), case)


def _wiener(case, balance):
    from skimage.restoration import wiener

    return _mirrored(lambda y: wiener(y, case.kernel, balance, clip=False), case)


def _problem(case):
    """The operator for PyProximal, and the margin that the unknown has round the picture."""
    import pylops

    shape, operator = case.truth.shape, case.operator
    if case.kernel is not None:
        margins = [n // 2 for n in case.kernel.shape]
        crop = pylops.Pad(shape, [(n, n) for n in margins], dtype="float32").H
        blur = pylops.signalprocessing.ConvolveND(
            crop.dims, case.kernel, margins, range(len(shape)), "fft", "float32"
        )
        return crop @ blur, margins
    if operator.name == "downsample":
        linear = _binning(shape)
    elif operator.name == "fourier-mask":
        linear = _masked_fourier(operator.file)
    elif operator.name == "identity":
        linear = pylops.Diagonal(np.isfinite(case.data).astype(np.float32).ravel(), dtype="float32")
    else:
        matrix = operator.file if operator.name == "matrix" else operator.matrix(case.data.size)
        linear = pylops.MatrixMult(matrix.astype(np.float32, copy=False), dtype="float32")
    return linear, [0] * len(shape)


def _binning(shape):
    import pylops

    def forward(x):
        rows = x.reshape(shape)[::2] + x.reshape(shape)[1::2]
        return (rows[:, ::2] + rows[:, 1::2]).ravel() / 4

    def adjoint(y):
        return (y / 4).reshape(shape[0] // 2, -1).repeat(2, 1).repeat(2, 0).ravel()

    size = shape[0] * shape[1]
    return pylops.FunctionOperator(forward, adjoint, size // 4, size, dtype="float32")


def _masked_fourier(mask):
    import pylops
    from scipy import fft

    def forward(x):
        return (mask * fft.fftn(x.reshape(mask.shape), norm="ortho")).view(x.dtype).ravel()

    def adjoint(y):
        spectrum = y.view(np.result_type(y, np.complex64)).reshape(mask.shape)
        return fft.ifftn(mask * spectrum, norm="ortho").real.ravel()

    return pylops.FunctionOperator(forward, adjoint, 2 * mask.size, mask.size, dtype="float32")


def _accelerated(prior):
    """FISTA, with a setting of (strength, steps)."""

    def run(case, setting):
        import pyproximal

        operator, margins = _problem(case)
        shape = tuple(n + 2 * margin for n, margin in zip(case.truth.shape, margins, strict=True))
        data = np.nan_to_num(case.data).ravel().view(np.float32)
        x = np.random.default_rng(0).standard_normal(operator.shape[1], np.float32)
        for _ in range(8):
            x = operator.rmatvec(operator.matvec(x / np.linalg.norm(x)))
        lipschitz = 1.1 * float(np.linalg.norm(x))
        if any(margins):
            start = np.pad(case.data, [(n, n) for n in margins], "edge").ravel()
        else:
            start = operator.rmatvec(data)
            start *= float(start @ start / np.sum(operator.matvec(start) ** 2))
        strength, steps = setting
        x = pyproximal.optimization.primal.ProximalGradient(
            pyproximal.L2(operator, data),
            prior(pyproximal, shape, strength * lipschitz),
            start,
            tau=1 / lipschitz,
            niter=steps,
            acceleration="fista",
        )
        return x.reshape(shape)[tuple(slice(n, -n or None) for n in margins)]

    return run


def _grid(strengths, steps):
    return [(strength, count) for count in steps for strength in strengths]


def _total_variation(library, shape, strength):
    return library.TV(shape, strength, niter=5)


def _largest(library, shape, strength):
    """The conjugate of the indicator of an l1 ball."""
    return library.L1Ball(np.prod(shape), strength * np.prod(shape)).H


CHAMBOLLE = Peer("scikit-image TV", _chambolle, (0.35, 0.5, 0.7, 1.0, 1.5, 2.5))
MEDIAN = Peer("median, then scikit-image TV", _median_then_chambolle, (0.1, 0.25, 0.5))
BM3D = Peer("BM3D", _bm3d)
WAVELETS = Peer("scikit-image wavelets", _cycle_spinning, ("BayesShrink", "VisuShrink"))
BIHARMONIC = Peer("scikit-image biharmonic", _biharmonic)
WIENER = Peer("scikit-image Wiener", _wiener, (0.003, 0.01, 0.03, 0.1, 0.3, 1))
RICHARDSON_LUCY = Peer("scikit-image Richardson–Lucy", _richardson_lucy, (5, 12, 30, 80))
PROXIMAL_TV = Peer("PyProximal TV", _accelerated(_total_variation), _grid((0.06, 0.25, 1), (50,)))
PROXIMAL_L1 = Peer(
    "PyProximal l1",
    _accelerated(lambda library, shape, strength: library.L1(strength)),
    _grid((0.02, 0.1, 0.5), (100, 400)),
)
PROXIMAL_NUCLEAR = Peer(
    "PyProximal nuclear",
    _accelerated(lambda library, shape, strength: library.Nuclear(shape, strength)),
    _grid((20, 50, 120), (30, 100)),
)
PROXIMAL_LINF = Peer("PyProximal l∞", _accelerated(_largest), _grid((0.1, 1, 5, 12), (10, 100)))
