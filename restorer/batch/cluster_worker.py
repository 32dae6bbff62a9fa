"""What a Dask worker does."""

from collections import deque
from dataclasses import dataclass
from functools import lru_cache
from pathlib import Path
from typing import Any

from restorer.batch.fingerprints import stamp_of, version_of
from restorer.batch.order import Order
from restorer.batch.progress import WorkerError
from restorer.inputs import opened
from restorer.model.errors import InputError, RestorerError
from restorer.model.pausing import completed
from restorer.model.scan import Scan
from restorer.parts import Parts
from restorer.pieces.choices import Choices
from restorer.pieces.layout import Layout
from restorer.pieces.piece import Piece
from restorer.pieces.plan import Plan
from restorer.registry import registry
from restorer.tuning.defaults import with_preset

# ("choices", key) or ("piece", number).
Task = tuple[str, int]
# The stamp of the recipe whose files this worker has last checked.
_vouched: list[str] = []


@dataclass(frozen=True)
class Request:
    order: Order
    source: Path
    size: int
    layout: Layout
    task: Task
    choices: dict[str, Any] | None

    def performed(self) -> Piece | dict[str, Any]:
        order, (kind, number) = self.order, self.task
        scan = _checked_scan(self)
        truth = None if order.settings.truth is None else opened(order.settings.truth).data
        threads = order.settings.threads or 1
        plan = Plan(Parts(scan), with_preset(order.recipe), self.layout, threads, truth)
        if kind == "choices":
            return completed(plan.choose(number)).table()
        choices = None if self.choices is None else Choices.from_table(self.choices)
        run = plan.run(number, choices)
        if run is None:
            assert choices is not None
            return plan.blank(number, choices)
        deque(run, maxlen=0)
        return plan.piece(run.view(), number, choices)


def _checked_scan(request: Request) -> Scan:
    """A worker that saw other files would give another result without a word."""
    order = request.order
    version = version_of(request.source)
    if version is None or version[0] != request.size:
        raise WorkerError(f"a worker does not see the same file at {request.source}")
    try:
        if order.own_stamp not in _vouched:
            # A worker outlives a batch, and a plugin's file may have been edited since.
            for file in order.plugin_files:
                registry().add_file(file)
            if stamp_of(order.recipe, order.settings) != order.own_stamp:
                raise InputError("its PSF, mask, truth or plugins are not the same")
            _vouched[:] = [order.own_stamp]
    except RestorerError as error:
        raise WorkerError(f"on a worker: {error}") from None
    return _scan(request.source, version)


@lru_cache(maxsize=1)
def _scan(source: Path, version: tuple[int, int]) -> Scan:
    """Kept, so that a photograph is not decoded again for each of its tiles."""
    return opened(source)
