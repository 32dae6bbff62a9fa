"""Where a band keeps the fields that have no home: in sliding windows, or in rings of planes."""

from collections import defaultdict
from itertools import pairwise

from .graph import Field
from .layout import BLOCK, LINE, rounded_up
from .schedule import Pass
from .stages import Stage
from .sweeps import Cuts, Halo

# Keeps equal positions of different windows in different cache sets.
_GAP = 5 * LINE


class Scratch:
    """`windows` and `rings` are rows of the tables of those names in `band`."""

    def __init__(self, fused: Pass, stages: list[Stage], cuts: Cuts) -> None:
        self._cuts = cuts
        self.size = 0
        self.windows: list[tuple[int, ...]] = []
        self.rings: list[tuple[int, ...]] = []
        # A field in a ring has a slot for each plane in use, counted from the cursor's.
        self._slots: dict[tuple[Field, int | None], int] = {}
        for one in fused.homes:
            self._new_slot(one)

        readers = defaultdict(list)
        for stage in stages:
            for one, shift in stage.reads:
                readers[one].append((stage, *cuts.bands.split(shift)))
        # A window with no history is reused once it has been read.
        self._free: list[int] = []
        freed_by = defaultdict(list)
        halos = cuts.bands.halos
        for stage, halo in halos.items():
            for one in (one for one in stage.writes if one not in fused.homes):
                uses = [(halos[reader], planes, floats) for reader, planes, floats in readers[one]]
                if any(planes or other.ahead != halo.ahead for other, planes, _ in uses):
                    self._ring(one, halo, {other.ahead + planes for other, planes, _ in uses})
                    continue
                history = max(halo.lead - other.lead - floats for other, _, floats in uses)
                start = self._window(one, halo, rounded_up(max(history, 0), LINE))
                if history <= 0:
                    freed_by[readers[one][-1][0]].append(start)
            self._free += freed_by[stage]

    @property
    def slot_count(self) -> int:
        return len(self._slots)

    def slot(self, stage: Stage, one: Field, shift: int) -> int:
        """The slot through which this stage reads or writes a field."""
        plane = self._cuts.bands.halos[stage].ahead + self._cuts.bands.split(shift)[0]
        return self._slots[one, None if (one, None) in self._slots else plane]

    def _new_slot(self, one: Field, plane: int | None = None) -> int:
        return self._slots.setdefault((one, plane), len(self._slots))

    def _claim(self, floats: int) -> int:
        self.size += floats
        return self.size - floats

    def _window(self, one: Field, halo: Halo, history: int) -> int:
        span = self._cuts.span
        capacity = history + max(span, rounded_up(history, span))
        if history:
            start, spacing = self._claim((capacity + _GAP) * self._cuts.depth), capacity + _GAP
        else:
            start, spacing = self._free.pop() if self._free else self._claim(capacity + _GAP), 0
        slot = self._new_slot(one)
        self.windows.append((slot, start, spacing, capacity, history, halo.lead, halo.ahead))
        return start

    def _ring(self, one: Field, halo: Halo, planes: set[int]) -> None:
        widest = max(high - low for low, high in pairwise(self._cuts.bands.edges))
        room = rounded_up(widest, BLOCK) + halo.lag + halo.lead + BLOCK + _GAP
        count = halo.ahead - min(planes) + 1
        ring = self._claim(count * room * self._cuts.depth), count * room, room, count
        for plane in sorted({halo.ahead, *planes}):
            self.rings.append((self._new_slot(one, plane), *ring, plane, halo.lag))
