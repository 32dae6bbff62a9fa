"""How a batch is run, as opposed to what it computes."""

import os
from dataclasses import dataclass

from restorer.engine.threads import thread_count
from restorer.files import FORMATS
from restorer.model.errors import InputError


@dataclass(frozen=True)
class Settings:
    format: str | None = None
    overwrite: bool = False
    truth: str | os.PathLike[str] | None = None
    threads: int | None = None
    # Bytes, or text such as "2GB". By default a share of what is free.
    memory: int | str | None = None
    # The address of a Dask scheduler.
    scheduler: str | None = None

    def __post_init__(self) -> None:
        thread_count(self.threads)
        if self.scheduler is not None and not self.scheduler.strip():
            raise InputError("the scheduler's address is empty")
        if self.format is not None:
            name = self.format.lower().removeprefix(".")
            object.__setattr__(self, "format", {"tiff": "tif", "fit": "fits"}.get(name, name))
            if self.format not in FORMATS:
                raise InputError(f"the format must be one of {', '.join(FORMATS)}, not {name!r}")
