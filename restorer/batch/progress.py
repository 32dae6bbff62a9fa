"""What a batch says as it goes."""

from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

from restorer.model.errors import RestorerError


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
            cause = str(error) if isinstance(error, RestorerError) else repr(error)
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
