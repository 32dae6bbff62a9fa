"""Fused passes against the same formulas in NumPy and SciPy."""

import numpy as np
import pytest
from scipy import ndimage, signal

import restorer
from restorer.engine import graph
from restorer.engine.layout import Space
from restorer.engine.linear import FusedMap
from restorer.engine.program import Program, computed
from restorer.model.convolution import FourierConvolution

SHAPES = [(5,), (3000,), (1, 40), (7, 9), (150, 201), (5, 6, 7), (12, 40, 70)]


def random_stencil(shape, random):
    def layer(sources, components):
        return [
            [
                restorer.Tap(
                    int(random.integers(sources)),
                    tuple(random.integers(-2, 3, len(shape)).tolist()),
                    float(random.normal()),
                )
                for _ in range(3)
            ]
            for _ in range(components)
        ]

    return restorer.Stencil(shape, 2, [layer(2, 3), layer(3, 2)])


@pytest.mark.parametrize("shape", SHAPES)
def test_a_fused_stencil_and_its_adjoint_match_numpy(shape):
    random = np.random.default_rng(len(shape) + shape[-1])
    stencil = random_stencil(shape, random)
    space = Space(shape, reach=(4,) * len(shape))
    fused, x = FusedMap(stencil, space, masked=True), random.normal(size=(2, *shape))
    forward = fused.forward(graph.stored(space, x))
    np.testing.assert_allclose(computed(forward), stencil.forward(x), atol=1e-4)
    both = stencil.adjoint(stencil.forward(x))
    np.testing.assert_allclose(computed(fused.adjoint(forward), 2), both, atol=1e-3)
    assert np.sum(both * x) == pytest.approx(np.sum(stencil.forward(x) ** 2))


@pytest.mark.parametrize("kernel_shape", [(3, 3), (4, 7), (1, 6), (40, 41)])
@pytest.mark.parametrize("separable", [False, True])
def test_blurs_are_true_convolutions_centred_on_n_over_2(kernel_shape, separable):
    random = np.random.default_rng(0)
    kernel = random.random(kernel_shape)
    if separable:
        kernel = np.outer(kernel[:, 0], kernel[0])
    grid = restorer.Grid((50, 64))
    x = random.normal(size=grid.shape)
    wrapped = restorer.convolution(kernel, grid, "periodic").forward(x[None])[0]
    np.testing.assert_allclose(wrapped, ndimage.convolve(x, kernel, mode="wrap"), atol=1e-3)

    open_blur = restorer.convolution(kernel, grid)
    scene = random.normal(size=open_blur.shape)
    full = signal.convolve(scene, kernel)[kernel_shape[0] // 2 :, kernel_shape[1] // 2 :]
    np.testing.assert_allclose(open_blur.forward(scene[None])[0], full[open_blur.frame], atol=1e-3)
    assert isinstance(open_blur, FourierConvolution) == (kernel.size > 1000 and not separable)


def test_a_periodic_blur_and_its_adjoint_fold_into_one_stencil():
    random = np.random.default_rng(0)
    grid, x = restorer.Grid((12, 15), 2), random.normal(size=(2, 12, 15))
    kernels = [np.outer(random.random(4), random.random(n)) for n in (5, 2)]
    blur = restorer.convolution(kernels, grid, "periodic")
    np.testing.assert_allclose(blur.gram().forward(x), blur.adjoint(blur.forward(x)), atol=1e-9)
    assert restorer.convolution(kernels, grid).gram() is None
    assert restorer.convolution(random.random((3, 3)), grid, "periodic").gram() is None


def halved(x):
    return x / 2


@pytest.mark.parametrize("calls", [False, True])
@pytest.mark.parametrize("slices", [[7], [1, 2, 4]])
def test_states_step_together_however_the_steps_are_sliced(calls, slices):
    space = Space((300,))
    start = np.random.default_rng(0).normal(size=(2, 1, 300))
    a, b = (graph.stored(space, values) for values in start)
    shared = a + b
    half = graph.call(halved, shared) if calls else graph.apply(halved, shared)
    program = Program([(a, half - shared * 0.25), (b, a - half)])
    for steps in slices:
        program.run(0, steps)
    x, y = start
    for _ in range(7):
        x, y = (x + y) / 4, (x - y) / 2
    np.testing.assert_allclose([a.values, b.values], [x, y], atol=1e-6)
