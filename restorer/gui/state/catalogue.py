"""What there is to say about a plugin, and the curves of a penalty."""

import inspect

import numpy as np

from restorer.model.contracts import Penalty
from restorer.model.parameters import Parameter
from restorer.model.plugin import Plugin, at_level

from .frames import Trace
from .wording import spelled


def help_text(plugin: type[Plugin]) -> str:
    """The class's docstring, then its module's, which gives the formula."""
    texts = [plugin.__doc__, getattr(inspect.getmodule(plugin), "__doc__", None)]
    paragraphs = (p for text in texts if text for p in inspect.cleandoc(text).split("\n\n"))
    return "\n\n".join(" ".join(paragraph.split()) for paragraph in paragraphs)


def described(parameter: Parameter) -> tuple[str, str, str]:
    """Its name, its default and its meaning."""
    default = "needed" if parameter.required else spelled(parameter.default) or "automatic"
    meaning = f"{parameter.declared.help} Takes {parameter.expectation_with_unit}."
    return parameter.name, default, meaning.strip()


def penalty_curves(plugin: type[Plugin]) -> tuple[list[Trace], list[Trace]] | None:
    """w and its shrinkage at step 1, with automatic parameters as for a noise level of 1."""
    if not issubclass(plugin, Penalty) or not plugin.separable:
        return None
    penalty = plugin(**{p.name: p.declared.typical for p in plugin.parameters() if p.required})
    penalty = at_level(penalty, 1.0)
    sizes = [getattr(penalty, p.name) for p in plugin.parameters() if p.declared.unit == "data"]
    r = np.linspace(0, max([5.0, *(1.5 * size for size in sizes)]), 151)
    costs = np.array([penalty.value(float(x)) for x in r], float)
    shrunk = np.array([penalty.prox(float(x), 1.0) for x in r], float)
    return [Trace("w", "estimate", r, costs)], [
        Trace("unshrunk", "data", r, r),
        Trace("shrunk", "estimate", r, shrunk),
    ]
