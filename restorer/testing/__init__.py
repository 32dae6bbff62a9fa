"""The checks that every built-in plugin passes, for any plugin.

    def test_mine():
        restorer.testing.check(Cauchy)

A failure is a `CheckError`, whose message gives a counter-example.
"""

from collections.abc import Callable
from typing import Any

from restorer.model.plugin import Plugin

from .linear import check_adjoint, check_claims, check_engine_form, check_norm
from .noises import check_compiled_noise, check_curvature, check_gradient, check_variance
from .penalties import check_compiled_penalty, check_derivative, check_prox, check_value
from .samplers import check_sampler
from .subjects import SHAPES, CheckError, examples, registered

__all__ = [
    "SHAPES",
    "CheckError",
    "check",
    "check_adjoint",
    "check_claims",
    "check_compiled_noise",
    "check_compiled_penalty",
    "check_curvature",
    "check_derivative",
    "check_engine_form",
    "check_gradient",
    "check_norm",
    "check_prox",
    "check_sampler",
    "check_value",
    "check_variance",
    "checks",
    "examples",
    "registered",
]

Check = Callable[[Any], None]

_OF_LINEAR_MAPS: dict[str, Check] = {
    "adjoint": check_adjoint,
    "norm": check_norm,
    "claims": check_claims,
    "engine": check_engine_form,
}
_CHECKS: dict[str, dict[str, Check]] = {
    "operator": _OF_LINEAR_MAPS,
    "analysis": _OF_LINEAR_MAPS,
    "penalty": {
        "value": check_value,
        "derivative": check_derivative,
        "prox": check_prox,
        "compiled": check_compiled_penalty,
    },
    "noise": {
        "gradient": check_gradient,
        "curvature": check_curvature,
        "variance": check_variance,
        "compiled": check_compiled_noise,
    },
    "sampler": {"answer": check_sampler},
}


def checks(kind: str) -> dict[str, Check]:
    """By name. Each takes one instance from `examples`."""
    return dict(_CHECKS[kind])


def check(plugin: Plugin | type[Plugin]) -> None:
    """Runs all checks on an instance, or on each of a class's `examples`."""
    for instance in examples(plugin):
        for run in checks(plugin.kind).values():
            run(instance)
