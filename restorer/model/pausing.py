"""Work that pauses now and then, so that it can be watched and cancelled."""

from collections.abc import Callable, Generator
from typing import TypeVar

T = TypeVar("T")
News = TypeVar("News")
Pausing = Generator[None, None, T]


def completed(work: Generator[News, None, T], hear: Callable[[News], object] | None = None) -> T:
    """Runs it to its end. `hear` is told what it yields at each pause."""
    while True:
        try:
            news = next(work)
        except StopIteration as end:
            outcome: T = end.value
            return outcome
        if hear is not None:
            hear(news)
