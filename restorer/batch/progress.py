"""What a batch says as it goes."""

from collections.abc import Generator
from contextlib import closing
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal, TypeVar

from restorer.batch.jobs import Job
from restorer.model.errors import RestorerError

T = TypeVar("T")
# How far along one job is, from 0 to 1, and what is being done.
Step = tuple[float, str]


class WorkerError(Exception):
    """The fault lies with a cluster's worker, so the job's checkpoint is still good."""


@dataclass(frozen=True)
class Outcome:
    """How one input ended. It is skipped when an earlier run has left the very same result."""

    source: Path
    status: Literal["done", "skipped", "failed"]
    # The estimate, the error bars if there are any, and the report.
    files: tuple[Path, ...] = ()
    report: dict[str, Any] = field(default_factory=dict)
    # Why it failed, naming the file.
    error: str = ""

    @classmethod
    def of_failure(cls, source: Path, error: Exception) -> "Outcome":
        if isinstance(error, OSError) and error.strerror:
            cause = f"{error.strerror} ({error.filename})" if error.filename else error.strerror
        elif isinstance(error, MemoryError):
            cause = "there is not enough memory. Give --memory a smaller budget."
        else:
            readable = isinstance(error, RestorerError | WorkerError)
            cause = str(error) if readable else f"{type(error).__name__}: {error}"
        return cls(source, "failed", error=cause if str(source) in cause else f"{source}: {cause}")


@dataclass(frozen=True)
class Progress:
    # Inputs that have ended, and all of them.
    finished: int
    total: int
    # Of the whole batch, from 0 to 1.
    fraction: float
    # In a few words, such as "cells.tif: sampling".
    activity: str
    # Set once for each input, when it ends.
    outcome: Outcome | None = None


# News of a job, or of the batch as a whole. None is only a chance to stop.
Event = tuple[Job | None, Step | Outcome | None]


def events_of(
    job: Job | None, steps: Generator[Any, None, T], default: Step | None = None
) -> Generator[Event, None, T]:
    with closing(steps):
        while True:
            try:
                step = next(steps)
            except StopIteration as end:
                value: T = end.value
                return value
            yield job, step or default
