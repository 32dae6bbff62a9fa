"""An x column of dates or clock times, as seconds since its first row."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime

import numpy as np
from numpy.typing import NDArray

from restorer.files.pixel_size import even_step
from restorer.model.errors import InputError

_DAY = 86_400
_CLOCK = re.compile(r"(\d+):(\d\d)(?::(\d\d(?:[.,]\d+)?))? ?([ap]m)?$", re.IGNORECASE)
_DATES = (
    "%Y %m %d",
    "%Y %m",
    "%d %m %Y",
    "%m %d %Y",
    "%d %m %y",
    "%m %d %y",
    "%d %b %Y",
    "%d %B %Y",
    "%b %d %Y",
    "%B %d %Y",
    "%d %b %y",
    "%b %Y",
    "%B %Y",
)


def seconds(column: Sequence[str]) -> NDArray[np.float64]:
    try:
        times = np.array([_timestamp(datetime.fromisoformat(cell)) for cell in column])
    except ValueError:
        times = _local(column)
    return np.asarray(times - times[0], np.float64)


def _timestamp(moment: datetime) -> float:
    return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()


def _local(column: Sequence[str]) -> NDArray[np.float64]:
    """Try each way of writing a date on the whole column. Of several, take the evenly spaced."""
    clocks = np.array([_time_of_day(cell) for cell in column])
    dates = [" ".join(re.findall(r"\d+|[^\W\d]{3,}", _CLOCK.sub("", cell))) for cell in column]
    if not any(dates):
        return np.unwrap(clocks, period=_DAY)
    readings = []
    for layout in _DATES:
        try:
            days = {date: _timestamp(datetime.strptime(date, layout)) for date in set(dates)}
        except ValueError:
            continue
        times = np.array([days[date] for date in dates]) + clocks
        readings.append(times - times[0])
    readings = [times for times in readings if even_step(times)] or readings
    if readings and all(np.array_equal(times, readings[0]) for times in readings):
        return np.asarray(readings[0])
    problem = "may put either the day or the month first" if readings else "cannot all be read"
    raise InputError(f'its dates, such as "{column[0]}", {problem}. Write them as 2024-01-31')


def _time_of_day(cell: str) -> float:
    clock = _CLOCK.search(cell)
    if clock is None:
        return 0.0
    hours, minutes, rest, half = clock.groups("")
    hour = int(hours) % 12 + 12 * (half.lower() == "pm") if half else int(hours)
    return 3600 * hour + 60 * int(minutes) + float(rest.replace(",", ".") or 0)
