"""Whole restorations with everything left to the defaults that the job does not name."""

import dataclasses
import importlib
import multiprocessing
import time
import timeit
from collections.abc import Callable
from concurrent.futures import ProcessPoolExecutor
from functools import partial
from typing import Any, NamedTuple

import numpy as np
import psutil
import sweep_peers as peers
import sweep_scenes as scenes
from common import psnr, resident
from sweep_rows import Row, duration

import restorer
from restorer.recipes import plugin_from

GREY, COLOUR, STACK = (301, 403), (251, 253, 3), (25, 67, 69)


# In dB.
_AS_GOOD = 0.2


class Trial(NamedTuple):
    label: str
    seconds: float
    quality: float
    peak: int


class Case(NamedTuple):
    data: np.ndarray
    truth: np.ndarray
    operator: restorer.Operator
    sigma: float
    channel_axis: int | None
    # Of a blur.
    kernel: np.ndarray | None


@dataclasses.dataclass
class Job:
    scene: Callable
    shape: tuple
    rivals: list[peers.Peer]
    # A function gives it where it holds an array.
    operator: Any = "identity"
    sigma: float = 3.0
    noise: str = "gaussian:sigma={}"
    observed: Callable | None = None
    options: dict = dataclasses.field(default_factory=dict)

    def case(self):
        truth, colour = self.scene(self.shape), self.shape[2:] == (3,)
        operator = self.operator() if callable(self.operator) else self.operator
        noise = self.noise.format(self.sigma) if self.sigma else None
        channel_axis = -1 if colour else None
        made = restorer.simulate(truth, operator, noise, channel_axis=channel_axis)
        data = made.data.astype(np.complex64 if np.iscomplexobj(made.data) else np.float32)
        if self.observed:
            data[~self.observed(self.shape[: len(self.shape) - colour])] = np.nan
        kernel = None if colour else _kernel(plugin_from("operator", operator), truth.shape)
        return Case(data, truth, made.operator, self.sigma, channel_axis, kernel)

    def restore(self, case, **options):
        return restorer.restore(
            case.data,
            operator=case.operator,
            channel_axis=case.channel_axis,
            **self.options | options,
        )


def _kernel(operator, shape):
    """The image of a point, if the operator is a blur."""
    if not hasattr(operator, "boundary"):
        return None
    reach = operator.bind(restorer.Grid(shape)).reach
    margins = [(min(r, n // 2),) * 2 for r, n in zip(reach, shape, strict=True)]
    point = np.pad(np.ones((1,) * len(shape), np.float32), margins)
    return restorer.simulate(point, operator.replace(boundary="periodic")).data.clip(0)


def _hole(shape):
    observed = np.ones(shape, bool)
    observed[100:130, 100:130] = False
    return observed


def _half(shape):
    return scenes.kept(shape, 0.5)


def _shake():
    return {"name": "psf", "file": scenes.shake(2)}


def _fourier():
    return {"name": "fourier-mask", "file": scenes.low_frequencies((201, 203))}


def _matrix():
    return {"name": "matrix", "file": np.random.default_rng(3).normal(size=(401, 1003))}


photograph, spots, patches = scenes.photograph, scenes.spots, scenes.patches
BLUR = "gaussian-blur:sigma=2.1"
WIDEFIELD = "widefield:na=1.2,wavelength=520,voxel=0.3x0.1x0.1"
PHOTONS = {"noise": "poisson:gain={},offset=0,read=0", "sigma": 1.0}
FLUORESCENCE = {"options": {"preset": "fluorescence"}} | PHOTONS
PIECEWISE = {"preset": "piecewise"}

DENOISERS = [peers.CHAMBOLLE, peers.BM3D]
DEBLURRERS = [peers.WIENER, peers.PROXIMAL_TV]
DECONVOLVERS = [peers.RICHARDSON_LUCY]

JOBS = {
    "short signal": Job(spots, (128,), [peers.WAVELETS]),
    "spectrum": Job(spots, (4001,), [peers.WAVELETS]),
    "long signal": Job(spots, (200_003,), [peers.WAVELETS]),
    "spectrum, blurred": Job(spots, (4001,), DECONVOLVERS, BLUR, 1),
    "photograph": Job(photograph, GREY, DENOISERS, sigma=20),
    "photograph, colour": Job(photograph, COLOUR, DENOISERS, sigma=20),
    "photograph, `fast`": Job(photograph, GREY, DENOISERS, sigma=20, options={"preset": "fast"}),
    "photograph, `wavelet`": Job(
        photograph, GREY, [peers.WAVELETS], sigma=20, options={"analysis": "wavelet"}
    ),
    "photograph, `robust`": Job(
        photograph,
        GREY,
        [peers.MEDIAN],
        "identity",
        8,
        "robust:sigma={}",
        options={"noise": "robust"},
    ),
    "photograph, half missing": Job(photograph, GREY, [peers.BIHARMONIC], observed=_half),
    "photograph, colour, a hole": Job(
        photograph, COLOUR, [peers.BIHARMONIC], sigma=0, observed=_hole
    ),
    "photograph, `gaussian-blur`": Job(photograph, GREY, DEBLURRERS, BLUR),
    "photograph, `motion`": Job(photograph, GREY, DEBLURRERS, "motion:length=13,angle=20"),
    "photograph, `psf` of a shake": Job(photograph, GREY, DEBLURRERS, _shake),
    "photograph, `downsample`, no noise": Job(
        photograph, (302, 402), [peers.PROXIMAL_TV], "downsample", 0
    ),
    "patches": Job(patches, GREY, [peers.CHAMBOLLE], sigma=20, options=PIECEWISE),
    "patches, 3-D": Job(patches, STACK, [peers.CHAMBOLLE], sigma=20),
    "patches, `defocus`": Job(patches, GREY, DEBLURRERS, "defocus:radius=4.3", options=PIECEWISE),
    "patches, `downsample`, no noise": Job(
        patches, (302, 402), [peers.PROXIMAL_TV], "downsample", 0, options=PIECEWISE
    ),
    "patches, `fourier-mask`": Job(
        patches, (201, 203), [peers.PROXIMAL_TV], _fourier, options=PIECEWISE
    ),
    "patches, `power`": Job(
        patches, GREY, [peers.CHAMBOLLE], sigma=20, options=PIECEWISE | {"noise": "power:q=1"}
    ),
    "stars, `moffat`": Job(
        spots,
        GREY,
        DECONVOLVERS,
        "moffat:fwhm=3.3",
        options={"preset": "astronomy"},
        **PHOTONS,
    ),
    "beads, `airy`": Job(spots, GREY, DECONVOLVERS, "airy:radius=3.1", **FLUORESCENCE),
    "beads, 3-D, `widefield`": Job(spots, STACK, DECONVOLVERS, WIDEFIELD, **FLUORESCENCE),
    "spikes, `matrix`": Job(
        scenes.spikes, (1003,), [peers.PROXIMAL_L1], _matrix, options={"preset": "sparse"}
    ),
    "spikes, `random-projection`": Job(
        scenes.spikes,
        (41, 43),
        [peers.PROXIMAL_L1],
        "random-projection",
        options={"preset": "sparse"},
    ),
    "half of a table, `nuclear`": Job(
        scenes.low_rank,
        (201, 303),
        [peers.PROXIMAL_NUCLEAR],
        observed=_half,
        options={"penalty": "nuclear"},
    ),
    "signs, `linf`": Job(
        scenes.signs, (50_001,), [peers.PROXIMAL_LINF], sigma=30, options={"penalty": "linf"}
    ),
}


def _timed(work):
    """Its result and seconds. What is over soon is run again, as the first run also imports."""
    began = time.perf_counter()
    result = work()
    seconds = time.perf_counter() - began
    for _ in range(3 if seconds < 0.3 else seconds < 1.5):
        seconds = min(seconds, timeit.timeit(work, number=1))
    return result, seconds


def _ours(name, case):
    from restorer.engine.cache import announcing

    compiled = []
    with announcing(compiled.append):
        result, seconds = _timed(partial(JOBS[name].restore, case))
    if compiled:
        result, seconds = _timed(partial(JOBS[name].restore, case))
    note = f"{result.report['steps']} steps" + ", not converged" * (not result.report["converged"])
    return Trial(note, seconds, psnr(result.estimate, case.truth), resident(psutil.Process()))


def _rival(name, number, case):
    peer, trials = JOBS[name].rivals[number], []
    importlib.import_module(peer.library)
    for setting in peer.settings:
        began = time.perf_counter()
        quality = psnr(peer.run(case, setting), case.truth)
        trials.append((quality, time.perf_counter() - began, setting))
    best = max(quality for quality, *_ in trials)
    quality, seconds, setting = min(
        (trial for trial in trials if trial[0] > best - _AS_GOOD), key=lambda trial: trial[1]
    )
    if seconds < 1:
        seconds = _timed(partial(peer.run, case, setting))[1]
    return Trial(peer.name, seconds, quality, resident(psutil.Process()))


def _alone(function, *arguments):
    """In a new process, which has its own peak of memory."""
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return pool.submit(function, *arguments).result()


def rows(name):
    """The peer is the fastest that restores as well as we do, or failing that the best."""
    case = JOBS[name].case()
    ours = _alone(_ours, name, case)
    rivals = [_alone(_rival, name, number, case) for number in range(len(JOBS[name].rivals))]
    goal = min(ours.quality, max(rival.quality for rival in rivals)) - _AS_GOOD
    peer = min((r for r in rivals if r.quality > goal), key=lambda rival: rival.seconds)
    notes = [f"{ours.quality:.1f} dB against {peer.quality:.1f}", ours.label]
    notes += [f"{r.label} {r.quality:.1f} dB in {duration(r.seconds)}" for r in rivals if r != peer]
    title = f"API: {name}, {'×'.join(map(str, case.truth.shape))}"
    yield Row(title, ours.seconds, peer.label, peer.seconds, "; ".join(notes), ours.peak, peer.peak)


def tasks():
    return {f"API: {name}": partial(rows, name) for name in JOBS}
