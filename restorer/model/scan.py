"""An array with the facts that give its numbers meaning."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from numpy.typing import NDArray


@dataclass(frozen=True, eq=False)
class Scan:
    """What `restorer.read` returns.

    `axes` has one letter for each axis of `data`, in the order TZYXC.
    `spacing` gives the distance between samples, by axis letter, in `spacing_unit`.
    `metadata` is whatever the format's writer needs to carry over to an output.
    """

    data: NDArray[Any]
    axes: str
    spacing: Mapping[str, float] = field(default_factory=dict)
    spacing_unit: str | None = None
    unit: str | None = None
    alpha: NDArray[Any] | None = None
    coordinates: NDArray[Any] | None = None
    channel_names: tuple[str, ...] = ()
    # Whether the channels are red, green and blue, rather than unrelated stains or signals.
    colour: bool = False
    # The lowest and highest value that can be stored, where that is not the type's: 12 bits in 16.
    limits: tuple[float, float] | None = None
    path: Path | None = None
    format: str | None = None
    metadata: Mapping[str, Any] = field(default_factory=dict)

    @property
    def lengths(self) -> dict[str, int]:
        """Of the axes, by letter."""
        return dict(zip(self.axes, self.data.shape, strict=True))
