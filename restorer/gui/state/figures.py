"""Numbers and times, with as many digits as mean something."""

import math


def figure(value: float, error: float | None = None) -> str:
    """Four digits, or as many as two digits of the error bar call for."""
    if not math.isfinite(value):
        return "missing"
    if error is None or not 0 < error < math.inf:
        return f"{value:.0f}" if 1e3 <= abs(value) < 1e9 else f"{value:.4g}"
    places = 1 - math.floor(math.log10(error))
    if -6 <= places <= 6:
        return (
            f"{round(value, places):.{max(places, 0)}f} ± {round(error, places):.{max(places, 0)}f}"
        )
    digits = math.floor(math.log10(max(abs(value), error))) + places
    return f"{value:.{min(digits, 15)}e} ± {error:.1e}"


def duration(seconds: float) -> str:
    if seconds < 10:
        return f"{seconds:.1f} s"
    if seconds < 90:
        return f"{seconds:.0f} s"
    return f"{seconds / 60:.0f} min" if seconds < 5400 else f"{seconds / 3600:.1f} h"
