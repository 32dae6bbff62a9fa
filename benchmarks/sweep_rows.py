"""A row of the sweep's table."""

from dataclasses import dataclass

HEADER = ["Job", "Gap", "Time", "MB", "Peer", "Its time", "Its MB", "Quality and notes"]


@dataclass
class Row:
    name: str
    seconds: float
    peer: str
    peer_seconds: float
    note: str = ""
    peak: int | None = None
    peer_peak: int | None = None
    # The largest gap that meets the row's target, where it has one.
    most: float | None = None
    # Where the two figures count steps.
    counted: bool = False

    @property
    def gap(self):
        return self.seconds / self.peer_seconds

    @property
    def missed(self):
        return self.most is not None and self.gap > self.most

    def cells(self):
        verdict = self.most and f"target {_ratio(self.most)}: {'missed' if self.missed else 'met'}"
        amount = "{:,.0f} steps".format if self.counted else duration
        return [
            self.name,
            _ratio(self.gap),
            amount(self.seconds),
            _megabytes(self.peak),
            self.peer,
            amount(self.peer_seconds),
            _megabytes(self.peer_peak),
            "; ".join(filter(None, (self.note, verdict))),
        ]


def _ratio(gap):
    return f"{float(f'{gap:.2g}'):g}×"


def duration(seconds):
    seconds = float(f"{seconds:.2g}")
    unit, size = next(pair for pair in (("s", 1), ("ms", 1e-3), ("µs", 0)) if seconds >= pair[1])
    return f"{seconds / (size or 1e-6):g} {unit}"


def _megabytes(count):
    return "" if count is None else f"{count / 1e6:.0f}"
