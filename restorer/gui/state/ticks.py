"""Round numbers for the axes of plots."""

import math


def ticks(low: float, high: float, most: float, log: bool = False) -> list[tuple[float, str]]:
    """Places with their labels. With `log`, places are the logarithms of the values."""
    if not (low < high and math.isfinite(high - low)):
        return []
    if log and high - low < 1:
        return [(math.log10(place), text) for place, text in ticks(10**low, 10**high, most * 0.7)]
    least = (high - low) / max(most, 2.5)
    power = math.floor(math.log10(least))
    step = next(m * 10.0**power for m in (1, 2, 5, 10) if m * 10.0**power >= least)
    step = max(step, 1) if log else step
    places = [n * step for n in range(math.ceil(low / step), math.floor(high / step) + 1)]
    if len(places) < 2 and not log and most < 5:
        return ticks(low, high, max(most, 2.5) * 1.2)
    if log:
        return [(place, _short(10**place, 1, 10**place)) for place in places]
    largest = max(abs(low), abs(high))
    digits = math.floor(math.log10(largest)) - power + 1
    return [(place, _short(place, digits, largest)) for place in places]


def _short(value: float, digits: int, largest: float) -> str:
    for size, letter in ((1e6, "M"), (1e3, "k")):
        if value and max(size, 1e4) <= largest < 1e9:
            return f"{value / size:.{max(digits, 3)}g}{letter}"
    return f"{value:.{max(digits, 4)}g}".replace("e-0", "e-").replace("e+", "e")
