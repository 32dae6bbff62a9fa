"""What the five kinds of plugin have in common."""

import dataclasses
import inspect
from collections.abc import Sequence
from typing import Any, ClassVar, Self, TypeVar

from .arrays import Array
from .grid import Grid
from .parameters import Parameter, parameters_of


class Plugin:
    """A frozen dataclass with a `name`. Its fields are its parameters, its docstring its help."""

    kind: ClassVar[str]
    name: ClassVar[str]

    def __post_init__(self) -> None:
        for parameter in self.parameters():
            value = parameter.checked(getattr(self, parameter.name), self.name)
            object.__setattr__(self, parameter.name, value)

    @classmethod
    def parameters(cls) -> tuple[Parameter, ...]:
        return parameters_of(cls)  # type: ignore[arg-type]

    @classmethod
    def summary(cls) -> str:
        """The first paragraph of the docstring."""
        return " ".join((inspect.getdoc(cls) or "").split("\n\n")[0].split())

    @classmethod
    def examples(cls) -> "Sequence[Plugin]":
        """The instances that `restorer.testing` checks. Override it if a parameter is required."""
        return [] if any(parameter.required for parameter in cls.parameters()) else [cls()]

    def settings(self) -> dict[str, Any]:
        return {parameter.name: getattr(self, parameter.name) for parameter in self.parameters()}

    def replace(self, **changes: Any) -> Self:
        if not changes:
            return self
        changed: Self = dataclasses.replace(self, **changes)  # type: ignore[type-var]
        return changed

    def automatic(self) -> list[Parameter]:
        """The parameters in the data's units that are still to be chosen."""
        return [
            parameter
            for parameter in self.parameters()
            if parameter.declared.unit == "data" and getattr(self, parameter.name) is None
        ]

    def fitted(self, data: Array, grid: Grid) -> Self:
        """This plugin with whatever it can read off the data filled in. NaN is unobserved.

        Afterwards the host chooses what is still `automatic()`.
        """
        return self


P = TypeVar("P", bound=Plugin)


def at_level(plugin: P, level: float) -> P:
    """With each automatic parameter at its typical multiple of the noise's `level`."""
    return plugin.replace(**{p.name: p.declared.typical * level for p in plugin.automatic()})
