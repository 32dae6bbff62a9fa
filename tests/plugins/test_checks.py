"""The checks fail on plugins that are wrong, and say where."""

import dataclasses
import math

import numpy as np
import pytest

import restorer
from restorer import testing
from restorer.cli import main
from restorer.registry import registry


def spoiled(kind, name, **members):
    """A built-in with some members replaced."""
    return type("Spoiled", (registry().find(kind, name),), members)


def linear_operator(forward, adjoint, **attributes):
    methods = {"forward": staticmethod(forward), "adjoint": staticmethod(adjoint)}

    def bind(self, grid):
        linear = type("Map", (restorer.LinearMap,), methods)(grid.shape, grid.channels)
        vars(linear).update(attributes)
        return linear

    return type("Mine", (restorer.Operator,), {"name": "mine", "bind": bind})


def firm_for_small_steps(self, r, step):
    return min(max(r - step, 0.0) * self.mu / abs(self.mu - step), r)


def firm_with_a_late_jump(self, r, step):
    if step < self.mu:
        return firm_for_small_steps(self, r, step)
    return r if r > 1.1 * math.sqrt(step * self.mu) else 0.0


def linf_with_the_inverse_radius(self, r, step):
    return registry().find("penalty", "linf")().prox(r, 1 / step)


def overheated(self, target, state):
    return registry().find("sampler", "kinetic").step(self, target.at(0.54), state)


def claiming_orthonormal(self, grid):
    return dataclasses.replace(
        registry().find("analysis", "gradient")().bind(grid), orthonormal=True
    )


def doubling(x):
    x *= 2
    return x


def shifted(x):
    return np.roll(x, 1, -1)


FAULTS = {
    "falls": (spoiled("penalty", "l1", value=lambda s, r: r * math.exp(-r)), "must not decrease"),
    "singular": (spoiled("penalty", "l1", value=lambda s, r: math.log(r)), r"value\(0\) raises"),
    "prox": (spoiled("penalty", "l1", prox=lambda s, r, t: max(r - 1.01 * t, 0)), "but at t ="),
    "negative": (spoiled("penalty", "l1", prox=lambda s, r, t: r - t), "not between 0 and r"),
    "large step": (spoiled("penalty", "firm", prox=firm_for_small_steps), "but at t ="),
    "jump": (spoiled("penalty", "firm", prox=firm_with_a_late_jump), "but at t ="),
    "slope": (spoiled("penalty", "huber", derivative=lambda s, r: r), "value has slope"),
    "corner": (spoiled("penalty", "l1", derivative=lambda s, r: 1.0), "corner at zero"),
    "joint": (spoiled("penalty", "linf", prox=linf_with_the_inverse_radius), "but at t ="),
    "entrywise": (
        spoiled("penalty", "nuclear", prox=lambda s, r, t: r - np.clip(r, -t, t)),
        "but at t =",
    ),
    "adjoint": (linear_operator(shifted, shifted), "adjoint"),
    "scaled": (linear_operator(np.copy, lambda y: 1.001 * y), "adjoint"),
    "affine": (linear_operator(lambda x: x + 1, np.copy), "not linear"),
    "in place": (linear_operator(doubling, doubling), "changes its argument"),
    "norm": (linear_operator(np.copy, np.copy, norm=0.99), "stretched by 1"),
    "sign": (linear_operator(np.negative, np.negative, nonnegative=True), "nonnegative"),
    "orthonormal": (spoiled("analysis", "gradient", bind=claiming_orthonormal), "orthonormal"),
    "gradient": (spoiled("noise", "robust", gradient=lambda s, p, o: p - o), "value has slope"),
    "curvature": (spoiled("noise", "robust", curvature=lambda s, o: 1.0), "second derivative"),
    "variance": (spoiled("noise", "power", variance=lambda s, p: s.sigma), "scatters"),
    "hot": (spoiled("sampler", "kinetic", step=overheated), "too hot"),
    "idle": (spoiled("sampler", "proximal-descent", step=lambda s, t, state: state), "still falls"),
    "no example": (spoiled("operator", "psf", examples=classmethod(lambda c: [])), "examples"),
}


@pytest.mark.parametrize("fault", FAULTS)
def test_a_fault_is_found(fault):
    plugin, told = FAULTS[fault]
    with pytest.raises(testing.CheckError, match=told):
        testing.check(plugin)


def test_the_command_gives_a_counter_example_and_fails(home, penalty_source, capsys):
    wrong = "    def prox(self, r, step):\n        return r / (1 + step)"
    (home / "mine.py").write_text(penalty_source(more=wrong))
    assert main(["--check-plugin", "mine.py"]) == 1
    assert "prox(r=" in capsys.readouterr().out
    assert main(["--check-plugin", "firm:mu=3"]) == 0
    assert main(["--check-plugin", "no-such-plugin"]) == 2
    for source in (penalty_source("l1"), penalty_source(formula="self.absent"), "1 / 0", ""):
        (home / "mine.py").write_text(source)
        assert main(["--check-plugin", "mine.py"]) == 1


@pytest.mark.parametrize(
    ("formula", "top", "advice"),
    [
        ("special.erf(r)", "from scipy import special", "math.erf"),
        ("K['slope'] * r", "K = {'slope': 2.0}", "Use a tuple"),
        ("np.clip(r, 0, 1)", "import numpy as np", "min(max("),
        ("math.log(1 + r, 2)", "", "math.log(x) / math.log(base)"),
    ],
)
def test_what_cannot_be_compiled_is_quoted_with_advice(home, penalty_source, formula, top, advice):
    path = home / "mine.py"
    path.write_text(penalty_source(formula=formula, top=top))
    registry().add_file(path)
    with pytest.raises(restorer.PluginError) as caught:
        restorer.restore(np.arange(20.0), penalty="mine", weight=1, steps=4)
    message = str(caught.value)
    assert f"{path}, line 7" in message and f"return {formula}" in message and advice in message
    assert len(message.splitlines()) <= 6
