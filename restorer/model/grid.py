"""What an operator or an analysis is told about the array that it will act on."""

import math
from dataclasses import dataclass

from .arrays import Shape


@dataclass(frozen=True)
class Grid:
    """Plugins see arrays with channels first: `(channels, *shape)`, with one to three axes.

    Three channels are red, green and blue. Unrelated channels are restored one at a time, and
    `channel` then says which of the file's `channel_count` this is.
    """

    shape: Shape
    channels: int = 1
    spacing: tuple[float, ...] | None = None
    spacing_unit: str | None = None
    channel: int = 0
    channel_count: int = 1
    # The noise's standard deviation in the data's units. Analyses are told it; operators are not.
    noise_level: float | None = None

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return self.channels * math.prod(self.shape)
