"""Every plugin as text: where it came from, what it does, and what it takes."""

import textwrap
from collections.abc import Iterator

import numpy as np

from restorer.model.arrays import Array
from restorer.model.contracts import KINDS, Penalty
from restorer.model.faults import cause
from restorer.model.parameters import Parameter
from restorer.model.plugin import Plugin
from restorer.registry import HOOKS, plugin_folder, registry
from restorer.testing import examples

_WIDTH = 100
_BARS = " ▁▂▃▄▅▆▇█"
_PLOTTED = np.linspace(0, 8, 33)
_PLOTTED_STEP = 2.0


def listing() -> Iterator[str]:
    """Line by line."""
    for kind in KINDS:
        yield f"{HOOKS[kind].removeprefix('restorer_').capitalize()} (--{kind})"
        for name, entry in registry().entries(kind).items():
            yield f"  {name}  [{entry.origin}]"
            yield from _wrapped(entry.plugin.summary(), 6, 6)
            for parameter in entry.plugin.parameters():
                yield from _wrapped(_described(parameter), 6, 10)
            yield from _plots(entry.plugin)
        yield ""
    yield f"Plots run from r = 0 to {_PLOTTED[-1]:g} noise levels, with step {_PLOTTED_STEP:g}."
    yield f"Your plugin folder is {plugin_folder()}"


def _wrapped(text: str, first: int, rest: int) -> list[str]:
    return textwrap.wrap(text, _WIDTH, initial_indent=" " * first, subsequent_indent=" " * rest)


def default_text(parameter: Parameter) -> str:
    if isinstance(parameter.default, tuple):
        return "x".join(f"{number:g}" for number in parameter.default)
    return "auto" if parameter.default is None else str(parameter.default).lower()


def _described(parameter: Parameter) -> str:
    default = " (required)" if parameter.required else f"={default_text(parameter)}"
    return (
        f"{parameter.name}{default}: {parameter.expectation_with_unit}. {parameter.declared.help}"
    )


def _plots(plugin: type[Plugin]) -> Iterator[str]:
    if not (issubclass(plugin, Penalty) and plugin.separable):
        return
    try:
        for penalty in examples(plugin)[:1] if plugin.examples() else ():
            assert isinstance(penalty, Penalty)
            values = np.array([penalty.value(r) for r in _PLOTTED.tolist()], float)
            kept = np.array([penalty.prox(r, _PLOTTED_STEP) for r in _PLOTTED.tolist()], float)
            costs = values - values[0]
            yield f"      w |{_bars(costs, costs.max())}|   prox |{_bars(kept, _PLOTTED[-1])}|"
    except Exception as error:
        yield f"      It cannot be plotted: {cause(error)}"


def _bars(values: Array, top: float) -> str:
    heights = np.nan_to_num(values / (top or 1.0)).clip(0, 1) * (len(_BARS) - 1)
    return "".join(_BARS[height] for height in np.ceil(heights - 1e-9).astype(int))
