"""Runs the pieces on Dask. Workers read the inputs and return arrays; only this process writes."""

import pickle
import queue
import time
from collections import deque
from collections.abc import Callable, Generator, Iterator
from contextlib import contextmanager
from typing import Any

from restorer.batch.cluster_worker import Request, Task
from restorer.batch.jobs import Job
from restorer.batch.order import Order
from restorer.batch.progress import Event, events_of
from restorer.batch.work import Work
from restorer.model.errors import InputError
from restorer.pieces.choices import Choices
from restorer.report import VERSION

_SECONDS_TO_CONNECT = 10
_SECONDS_BETWEEN_STEPS = 0.1
_SECONDS_BETWEEN_COUNTS = 2.0
# Tasks sent ahead for each of the cluster's threads. Their results have to fit in memory.
_AHEAD = 2
_LOST = "the Dask scheduler was lost. Run the same command again to go on from here."


@contextmanager
def connected(address: str) -> Iterator[Any]:
    try:
        import distributed
    except ImportError:
        raise InputError(
            "--scheduler needs Dask. In Restorer's source: pip install '.[cluster]'"
        ) from None
    try:
        client: Any = distributed.Client(address, timeout=_SECONDS_TO_CONNECT, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"no Dask scheduler answers at {address}: {error}") from None
    with client:
        yield client


def _courier() -> Callable[[bytes, str], Any]:
    """A local function travels as its code, so the scheduler needs no Restorer of its own."""

    def restore(request: bytes, version: str) -> Any:
        from importlib import metadata

        if (own := metadata.version("restorer")) != version:
            raise ImportError(f"a worker has Restorer {own}, not {version}")
        return pickle.loads(request).performed()

    return restore


class _Open:
    """A job with pieces still to come."""

    def __init__(self, work: Work) -> None:
        self.work, self.restoration = work, work.prepare()
        self.plan, self.shelf = self.restoration.plan, self.restoration.shelf
        self.ready: deque[Task] = deque()
        self._blocked: dict[int, list[Task]] = {}
        for number in range(self.plan.count):
            key = self.plan.choices_for(number)
            if number in self.shelf.pieces:
                continue
            if key is None or key in self.shelf.choices:
                self.ready.append(("piece", number))
            else:
                self._blocked.setdefault(key, []).append(("piece", number))
        self.ready.extend(("choices", key) for key in self._blocked)

    def choices_of(self, task: Task) -> dict[str, Any] | None:
        key = self.plan.choices_for(task[1]) if task[0] == "piece" else None
        return None if key is None else self.shelf.choices[key].table()

    def take(self, task: Task, answer: Any) -> None:
        if task[0] == "choices":
            self.shelf.choices[task[1]] = Choices.from_table(answer)
            self.ready.extendleft(reversed(self._blocked.pop(task[1])))
        else:
            self.shelf.put(task[1], answer, last=len(self.shelf.pieces) + 1 == self.plan.count)
        self.shelf.pause(0, None)

    @property
    def progress(self) -> float:
        return len(self.shelf.pieces) / self.plan.count


def on_cluster(jobs: deque[Job], order: Order, client: Any) -> Generator[Event, None, None]:
    return _Dispatch(jobs, order, client).events()


class _Dispatch:
    def __init__(self, jobs: deque[Job], order: Order, client: Any) -> None:
        self._jobs, self._order, self._client = jobs, order, client
        self._open: list[_Open] = []
        # Dask forgets a task when its future is dropped.
        self._flying: dict[Any, tuple[_Open, Task]] = {}
        self._landed: queue.SimpleQueue[Any] = queue.SimpleQueue()
        self._threads, self._counted_at = 0, -_SECONDS_BETWEEN_COUNTS

    def events(self) -> Generator[Event, None, None]:
        while self._jobs or self._open:
            if self._client.status != "running":
                raise ConnectionError(_LOST)
            if time.monotonic() > self._counted_at + _SECONDS_BETWEEN_COUNTS:
                self._threads = sum(self._client.nthreads().values())
                self._counted_at = time.monotonic()
            has_room = len(self._flying) < _AHEAD * max(self._threads, 1)
            if has_room and (job := next((job for job in self._open if job.ready), None)):
                self._send(job, job.ready.popleft())
            elif has_room and self._jobs and self._landed.empty():
                yield from self._begin(Work(self._jobs.popleft(), self._order))
            else:
                yield self._receive()

    def _begin(self, work: Work) -> Generator[Event, None, None]:
        try:
            outcome = yield from events_of(work.job, work.open())
            if outcome is None:
                self._open.append(_Open(work))
        except Exception as error:
            outcome = work.failed(error)
        yield self._news(self._open[-1]) if outcome is None else (work.job, outcome)

    def _send(self, job: _Open, task: Task) -> None:
        source, size = job.work.job.source.absolute(), job.work.size
        request = Request(self._order, source, size, job.plan.layout, task, job.choices_of(task))
        future = self._client.submit(_courier(), pickle.dumps(request), VERSION, pure=False)
        self._flying[future] = job, task
        future.add_done_callback(self._landed.put)

    def _receive(self) -> Event:
        try:
            future = self._landed.get(timeout=_SECONDS_BETWEEN_STEPS)
        except queue.Empty:
            future = None
        if future not in self._flying:
            return self._news(self._open[0]) if self._open else (None, None)
        if future.cancelled():
            raise ConnectionError(_LOST)
        job, task = self._flying.pop(future)
        try:
            job.take(task, future.result())
        except Exception as error:
            self._close(job)
            return job.work.job, job.work.failed(error)
        return self._news(job)

    def _news(self, job: _Open) -> Event:
        if job.progress < 1:
            doing = f"on {self._threads} threads" if self._threads else "waiting for a worker"
            return job.work.job, (job.progress, doing)
        self._close(job)
        try:
            return job.work.job, job.work.finish(job.restoration)
        except Exception as error:
            return job.work.job, job.work.failed(error)

    def _close(self, job: _Open) -> None:
        self._open.remove(job)
        self._flying = {future: pair for future, pair in self._flying.items() if pair[0] is not job}
