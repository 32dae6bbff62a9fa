"""What other libraries do for each job.

Each is `function(case, setting)`, and is given the setting that comes closest to the truth. All
import their library themselves, so that a process of its own pays only for the one it uses.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np


class Peer(NamedTuple):
    name: str
    run: Callable
    settings: Sequence = (None,)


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


def _padded(function, case):
    """These peers assume that the picture repeats or ends, so it is mirrored for them."""
    margins = [
        min(n // 2, length - 1)
        for n, length in zip(case.kernel.shape, case.data.shape, strict=True)
    ]
    result = function(np.pad(case.data, [(n, n) for n in margins], "reflect"))
    return result[
        tuple(slice(n, n + length) for n, length in zip(margins, case.data.shape, strict=True))
    ]


def _richardson_lucy(case, iterations):
    from skimage.restoration import richardson_lucy

    return _padded(
        lambda data: richardson_lucy(data.clip(0), case.kernel, iterations, clip=False), case
    )


def _pylops_operator(case):
    import pylops

    shape, operator = case.truth.shape, case.operator
    if case.kernel is not None:
        centre = [n // 2 for n in case.kernel.shape]
        return pylops.signalprocessing.ConvolveND(
            shape, case.kernel, centre, range(len(shape)), "fft", "float32"
        )
    if operator.name == "downsample":
        halves = [pylops.MatrixMult(_binning(n), dtype="float32") for n in shape]
        return pylops.Kronecker(*halves, dtype="float32")
    if operator.name == "fourier-mask":
        return _masked_fourier(operator.file)
    if operator.name == "identity":
        return pylops.Diagonal(np.isfinite(case.data).astype(np.float32).ravel(), dtype="float32")
    matrix = operator.file if operator.name == "matrix" else operator.matrix(case.data.size)
    return pylops.MatrixMult(matrix.astype(np.float32, copy=False), dtype="float32")


def _binning(length):
    from scipy import sparse

    return sparse.kron(sparse.eye(length // 2), [[0.5, 0.5]], "csr").astype(np.float32)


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

        operator = _pylops_operator(case)
        data = np.nan_to_num(case.data).ravel().view(np.float32)
        x = np.random.default_rng(0).standard_normal(case.truth.size, np.float32)
        for _ in range(8):
            x = operator.rmatvec(operator.matvec(x / np.linalg.norm(x)))
        lipschitz = 1.1 * float(np.linalg.norm(x))
        start = operator.rmatvec(data)
        start *= float(start @ start / np.sum(operator.matvec(start) ** 2))
        strength, steps = setting
        return pyproximal.optimization.primal.ProximalGradient(
            pyproximal.L2(operator, data),
            prior(pyproximal, case.truth.shape, strength * lipschitz),
            start,
            tau=1 / lipschitz,
            niter=steps,
            acceleration="fista",
        ).reshape(case.truth.shape)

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
RICHARDSON_LUCY = Peer("scikit-image Richardson–Lucy", _richardson_lucy, (5, 12, 30, 80))
PROXIMAL_TV = Peer("PyProximal TV", _accelerated(_total_variation), _grid((0.03, 0.1, 0.4), (60,)))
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
