"""Whole restorations with everything left to the defaults that the job does not name."""

import dataclasses
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import sweep_peers as peers
import sweep_scenes as scenes

import restorer
from restorer.recipes import plugin_from

GREY, COLOUR, STACK = (301, 403), (251, 253, 3), (31, 91, 93)
MINIMISER = {"sampler": "proximal-descent"}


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
    peer: peers.Peer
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
    point = np.pad(np.ones((1,) * len(shape), np.float32), [(n, n) for n in reach])
    periodic = operator.replace(boundary="periodic")
    if operator.name == "widefield":
        periodic = periodic.replace(size=point.shape)
    return restorer.simulate(point, periodic).data.clip(0)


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

JOBS = {
    "128 samples": Job(spots, (128,), peers.WAVELETS),
    "spectrum of 4,001": Job(spots, (4001,), peers.WAVELETS),
    "spectrum of 200,003": Job(spots, (200_003,), peers.WAVELETS),
    "spectrum, blurred": Job(spots, (4001,), peers.RICHARDSON_LUCY, BLUR, 1),
    "photograph": Job(photograph, GREY, peers.BM3D, sigma=20),
    "photograph, colour": Job(photograph, COLOUR, peers.BM3D, sigma=20),
    "photograph, `fast`": Job(photograph, GREY, peers.BM3D, sigma=20, options={"preset": "fast"}),
    "photograph, `wavelet`": Job(
        photograph, GREY, peers.WAVELETS, sigma=20, options={"analysis": "wavelet"}
    ),
    "photograph, `robust`": Job(
        photograph,
        GREY,
        peers.MEDIAN,
        "identity",
        8,
        "robust:sigma={}",
        options={"noise": "robust"},
    ),
    "photograph, half missing": Job(photograph, GREY, peers.BIHARMONIC, observed=_half),
    "photograph, colour, a hole": Job(
        photograph, COLOUR, peers.BIHARMONIC, sigma=0, observed=_hole
    ),
    "photograph, `gaussian-blur`": Job(photograph, GREY, peers.PROXIMAL_TV, BLUR),
    "photograph, `motion`": Job(photograph, GREY, peers.PROXIMAL_TV, "motion:length=13,angle=20"),
    "photograph, `psf` of a shake": Job(photograph, GREY, peers.PROXIMAL_TV, _shake),
    "photograph, `downsample`, no noise": Job(
        photograph, (302, 402), peers.PROXIMAL_TV, "downsample", 0
    ),
    "patches": Job(patches, GREY, peers.CHAMBOLLE, sigma=20, options=PIECEWISE),
    "patches, 3-D": Job(patches, STACK, peers.CHAMBOLLE, sigma=20),
    "patches, `defocus`": Job(
        patches, GREY, peers.PROXIMAL_TV, "defocus:radius=4.3", options=PIECEWISE
    ),
    "patches, `downsample`, no noise": Job(
        patches, (302, 402), peers.PROXIMAL_TV, "downsample", 0, options=PIECEWISE
    ),
    "patches, `fourier-mask`": Job(
        patches, (201, 203), peers.PROXIMAL_TV, _fourier, options=PIECEWISE
    ),
    "patches, `power`": Job(
        patches, GREY, peers.CHAMBOLLE, sigma=20, options=PIECEWISE | {"noise": "power:q=1"}
    ),
    "stars, `moffat`": Job(
        spots,
        GREY,
        peers.RICHARDSON_LUCY,
        "moffat:fwhm=3.3",
        options={"preset": "astronomy"},
        **PHOTONS,
    ),
    "beads, `airy`": Job(spots, GREY, peers.RICHARDSON_LUCY, "airy:radius=3.1", **FLUORESCENCE),
    "beads, 3-D, `widefield`": Job(spots, STACK, peers.RICHARDSON_LUCY, WIDEFIELD, **FLUORESCENCE),
    "spikes, `matrix`": Job(
        scenes.spikes, (1003,), peers.PROXIMAL_L1, _matrix, options={"preset": "sparse"}
    ),
    "spikes, `random-projection`": Job(
        scenes.spikes,
        (61, 67),
        peers.PROXIMAL_L1,
        "random-projection",
        options={"preset": "sparse"},
    ),
    "half of a table, `nuclear`": Job(
        scenes.low_rank,
        (201, 303),
        peers.PROXIMAL_NUCLEAR,
        observed=_half,
        options={"penalty": "nuclear"},
    ),
    "signs, `linf`": Job(
        scenes.signs, (50_001,), peers.PROXIMAL_LINF, sigma=30, options={"penalty": "linf"}
    ),
}
