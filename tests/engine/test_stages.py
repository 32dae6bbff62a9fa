"""The processor's ways of cutting up a pass: none may change the result."""

import math

import numpy as np
import pytest

import restorer
from restorer.engine import graph
from restorer.engine.kernels import kernel_of, mapping
from restorer.engine.layout import Space
from restorer.engine.linear import FusedMap
from restorer.engine.program import Program, computed
from restorer.engine.schedule import Schedule
from restorer.engine.stages import staged
from restorer.engine.sweeps import cut
from restorer.model.stencil import taps


def planned(updates):
    (fused,) = Schedule(updates).work
    return fused, staged(fused, lambda node: mapping(node)[0].vectorises)


def softened(x):
    return x / math.sqrt(np.float32(1) + x * x)


def logarithm(x):
    return math.log(1 + x * x)


def iterated(x):
    while x > 1:
        x /= 2
    return x


@pytest.mark.parametrize(("middle", "loops"), [(softened, 1), (logarithm, 3), (iterated, 3)])
def test_only_what_vectorises_shares_a_loop(middle, loops):
    values = np.linspace(-9, 9, 300)[None]
    x = graph.stored(Space((300,)), values)
    result = graph.apply(softened, graph.apply(middle, x * 2.0) - x)
    expected = [softened(middle(2 * value) - value) for value in values[0]]
    np.testing.assert_allclose(computed(result)[0], expected, atol=1e-5)

    fused, stages = planned([(graph.blank(x.space, 1), result)])
    assert len(stages) == loops
    library = kernel_of(stages[-1], fused.homes, 1024).function.owner
    assert "vector.body" in str(library._get_module_for_linking())


@pytest.mark.parametrize("shape", [(5000,), (90, 131), (20, 17, 70)])
def test_long_filters_of_several_channels_stop_at_the_edge(shape):
    random = np.random.default_rng(0)
    kernels = random.normal(size=(2, *[3] * (len(shape) - 1), 7))
    kernels[random.random(kernels.shape) < 0.2] = 0
    stencil = restorer.Stencil(shape, 2, [[[*taps(kernels[0]), *taps(kernels[1], 1)]]])
    space, x = Space(shape, reach=stencil.reach), random.normal(size=(2, *shape))
    result = FusedMap(stencil, space, masked=True).forward(graph.stored(space, x))
    np.testing.assert_allclose(computed(result, 2), stencil.forward(x), atol=1e-4)


@pytest.mark.parametrize("periodic", [False, True])
@pytest.mark.parametrize(
    "shape", [(40_000,), (900, 45), (700, 131), (330, 9, 21), (7, 301, 90), (9, 1500, 13)]
)
def test_steps_taken_in_one_sweep_equal_steps_taken_singly(shape, periodic):
    random = np.random.default_rng(0)
    kernel = random.random((*[3] * (len(shape) - 1), 5))
    kernel /= kernel.sum()
    start = random.normal(size=(1, *shape))
    stencil = restorer.Stencil(shape, 1, [[taps(kernel)]], periodic=periodic)
    ghost = tuple(n - 1 for n in kernel.shape) if periodic else None
    space = Space(shape, ghost, stencil.reach)
    blur = FusedMap(stencil, space, masked=not periodic)

    def stepped(threads, slices):
        x, total = graph.stored(space, start), graph.blank(space, 1)
        new = x - blur.adjoint(blur.forward(x)) * 0.1
        updates = [(x, new), (total, graph.apply(lambda a, b: a + b, total, new))]
        program = Program(updates, threads)
        for steps in slices:
            program.run(0, steps)
        cuts = cut(*planned(updates), threads, alone=True)
        assert bool(cuts.bands.period) == (shape[0] < 10)
        assert cuts.depth > 1 or (periodic and cuts.bands.period)
        return np.array([x.values, total.values])

    x, total = start, 0
    for _ in range(21):
        x = x - 0.1 * stencil.adjoint(stencil.forward(x))
        total = total + x
    singly = stepped(1, [1] * 21)
    np.testing.assert_allclose(singly, [x, total], atol=1e-4)
    np.testing.assert_array_equal(stepped(1, [21]), singly)
    np.testing.assert_array_equal(stepped(3, [17, 4]), singly)
