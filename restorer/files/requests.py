"""What a format's reader and writer are asked to do."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from restorer.files.lazy import Sliceable
from restorer.model.errors import InputError
from restorer.model.scan import Scan

Choice = TypeVar("Choice")


class PartNeeded(InputError):
    """A file holds several images, and one of `names` has to be chosen."""

    def __init__(self, message: str, names: Sequence[str] = ()) -> None:
        super().__init__(message)
        self.names = tuple(names)


@dataclass(frozen=True)
class Source:
    """A request to read: the file, the image wanted from it, and whether to leave it on disk."""

    path: Path
    part: str | None = None
    lazy: bool = False

    def choose(self, choices: Mapping[str, Choice], evident: Sequence[str], what: str) -> Choice:
        """The choice asked for, or else the only evident one."""
        if not choices:
            raise InputError(f"it holds no {what}")
        if self.part is None and len(evident) == 1:
            return choices[evident[0]]
        if self.part is not None and self.part in choices:
            return choices[self.part]
        names = list(choices)
        listed = ", ".join(names[:20]) + (", …" if len(names) > 20 else "")
        problem = f"more than one {what}" if self.part is None else f"no {what} named {self.part}"
        example = f"{self.path.name}[{(evident or names)[0]}]"
        advice = f'Choose one of {listed}, as in "{example}"'
        raise PartNeeded(f"it holds {problem}. {advice}", names)


@dataclass(frozen=True)
class Output:
    """A request to write. `scan` describes `array`, and `source` is the input it came from."""

    array: Sliceable
    scan: Scan
    source: Scan
    # How many samples each of the input's became, by axis letter. An axis is absent where the
    # two grids are unrelated.
    zoom: Mapping[str, int]
    suffix: str
    role: str
    recipe: str | None
