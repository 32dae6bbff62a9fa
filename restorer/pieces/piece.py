"""What is kept of one tile, or of one part that was restored whole."""

from dataclasses import dataclass, field
from typing import Any

from restorer.model.arrays import Array
from restorer.model.result import Region


@dataclass(frozen=True)
class Piece:
    # "estimate", and "std" and "residual" if it has them. Channels first, and perhaps on disk.
    arrays: dict[str, Array]
    # As `report.summary` gives it.
    record: dict[str, Any]
    # Against the truth: the sum of squared errors, their number, and the truth's range.
    errors: tuple[float, int, float, float] | None = None
    regions: list[Region] = field(default_factory=list)
