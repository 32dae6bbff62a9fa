"""One declaration of a parameter gives its check, its text form, its recipe key and its widget."""

import dataclasses
import math
import os
import re
import types
import typing
from dataclasses import dataclass
from functools import cache
from typing import Annotated, Any, Literal, get_args, get_origin

import numpy as np

from .arrays import Array
from .errors import InputError, PluginError

# A file's path, or the array that the file would hold.
Source = str | Array
# One number, or one for each axis. In text: 2x1x1.
Numbers = tuple[float, ...]
# None, typed so that a field which is chosen before any method runs can be declared a plain float.
AUTO: Any = None

Kind = Literal["float", "int", "bool", "text", "choice", "numbers", "source"]
_KINDS: dict[object, Kind] = {
    float: "float",
    int: "int",
    bool: "bool",
    str: "text",
    Numbers: "numbers",
}
_TRUTH = {"true": True, "yes": True, "1": True, "false": False, "no": False, "0": False}


@dataclass(frozen=True)
class Param:
    """Limits and labels for a plugin's field: `scale: Annotated[float, Param(min=0.0)] = 1.0`.

    `min` and `max` are allowed values; `above` is not. A field with `unit="data"` and the default
    None is chosen from the data, starting from `typical` times the noise level.
    """

    min: float | None = None
    max: float | None = None
    above: float | None = None
    unit: str | None = None
    help: str = ""
    typical: float = 1.0


@dataclass(frozen=True)
class Parameter:
    """A field as the host sees it."""

    name: str
    kind: Kind
    declared: Param = dataclasses.field(default_factory=Param)
    default: Any = None
    required: bool = False
    optional: bool = False
    choices: tuple[str, ...] = ()

    def checked(self, value: Any, owner: str = "") -> Any:
        """The value in its declared type. Text is read as the command line would write it."""
        if self.optional and (value is None or says_automatic(value)):
            return None
        try:
            return self._converted(value)
        except (TypeError, ValueError, KeyError, OverflowError):
            prefix = f"{owner}: " if owner else ""
            raise InputError(
                f"{prefix}{self.name} must be {self.expectation}, not {value!r:.60}"
            ) from None

    @property
    def expectation(self) -> str:
        what = {
            "float": "a number",
            "int": "a whole number",
            "bool": "true or false",
            "text": "text",
            "choice": "one of " + ", ".join(self.choices),
            "numbers": "a number (or one for each axis, as in 2x1.5)",
            "source": "a file's path or an array",
        }[self.kind]
        limits = {
            "above": self.declared.above,
            "of at least": self.declared.min,
            "of at most": self.declared.max,
        }
        stated = [f"{words} {limit:g}" for words, limit in limits.items() if limit is not None]
        return f"{what} {' and '.join(stated)}".strip()

    @property
    def expectation_with_unit(self) -> str:
        unit = self.declared.unit
        units = f", in {'the units of the data' if unit == 'data' else unit}" if unit else ""
        return self.expectation + units

    def _converted(self, value: Any) -> Any:
        match self.kind:
            case "float":
                return self._number(value)
            case "int":
                number = self._number(value)
                if not number.is_integer():
                    raise ValueError
                return int(value) if str(value).strip().isdigit() else int(number)
            case "bool":
                return _TRUTH[str(value).strip().lower()]
            case "choice":
                return {choice.lower(): choice for choice in self.choices}[
                    str(value).strip().lower()
                ]
            case "numbers":
                parts = re.split("[xX×]", value) if isinstance(value, str) else np.ravel(value)
                if not len(parts):
                    raise ValueError
                return tuple(self._number(part) for part in parts)
            case "text" if isinstance(value, str):
                return value
            case "source" if isinstance(value, str | os.PathLike) and os.fspath(value):
                return os.fspath(value)
            case "source" if hasattr(value, "shape"):
                return value
        raise TypeError

    def _number(self, value: Any) -> float:
        number, limits = float(value), self.declared
        if (
            isinstance(value, bool)
            or not math.isfinite(number)
            or (limits.min is not None and number < limits.min)
            or (limits.max is not None and number > limits.max)
            or (limits.above is not None and number <= limits.above)
        ):
            raise ValueError
        return number


def says_automatic(value: object) -> bool:
    return isinstance(value, str) and value.strip().lower() == "auto"


@cache
def parameters_of(owner: type) -> tuple[Parameter, ...]:
    """The declared fields of a plugin class."""
    if not dataclasses.is_dataclass(owner):
        return ()
    hints = typing.get_type_hints(owner, include_extras=True)
    return tuple(
        declaration(field, hints[field.name], owner.__name__)
        for field in dataclasses.fields(owner)
        if field.init
    )


def declaration(field: dataclasses.Field[Any], hint: Any, owner: str) -> Parameter:
    declared = Param()
    alternatives: list[Any] = []
    pending = [hint]
    while pending:
        item = pending.pop()
        if get_origin(item) is Annotated:
            inner, *notes = get_args(item)
            declared = next((note for note in notes if isinstance(note, Param)), declared)
            pending.append(inner)
        elif get_origin(item) in (typing.Union, types.UnionType):
            pending.extend(get_args(item))
        else:
            alternatives.append(item)

    optional = type(None) in alternatives or field.default is None
    alternatives = [item for item in alternatives if item is not type(None)]
    choices: tuple[str, ...] = ()
    if Array in alternatives:
        kind: Kind = "source"
    elif get_origin(alternatives[0]) is Literal:
        kind, choices = "choice", get_args(alternatives[0])
    elif Numbers in alternatives:
        kind = "numbers"
    elif alternatives[0] in _KINDS:
        kind = _KINDS[alternatives[0]]
    else:
        raise PluginError(
            f"{owner}.{field.name}: declare it as float, int, bool, str, a Literal of words, "
            "restorer.Numbers or restorer.Source"
        )
    required = field.default is dataclasses.MISSING
    default = None if required else field.default
    return Parameter(field.name, kind, declared, default, required, optional, choices)
