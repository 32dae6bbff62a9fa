"""Small files, side by side in processes of their own.

Their time goes to Python rather than to compiled code, so threads would not share it.
"""

import contextlib
import multiprocessing
import os
import signal
import threading
import time
from collections import deque
from collections.abc import Generator, Iterator
from dataclasses import replace
from multiprocessing.connection import Connection, wait
from typing import Any

from restorer.batch.jobs import Job
from restorer.batch.order import Order
from restorer.batch.progress import Event, Outcome, Step
from restorer.batch.work import Work
from restorer.engine.threads import thread_count
from restorer.files import split_part
from restorer.model.pausing import completed
from restorer.pieces.budget import OVERHEAD

# A file's own size must rule out a large picture before it is decoded.
_LARGEST_FILE = 1 << 24
_LEAST_SHARE = OVERHEAD + 130_000_000
_SECONDS_BETWEEN_STEPS = 0.2


def worker_count(order: Order, jobs: int) -> int:
    """As many as there are cores and memory for. This process needs its share of memory too."""
    affordable = (order.budget.size - OVERHEAD) // _LEAST_SHARE
    return min(thread_count(order.settings.threads), affordable, jobs)


def looks_small(job: Job) -> bool:
    with contextlib.suppress(OSError):
        return split_part(job.source)[0].stat().st_size <= _LARGEST_FILE
    return True


def side_by_side(jobs: deque[Job], order: Order, count: int) -> Generator[Event, None, list[Job]]:
    """Returns the jobs that are to be run alone after all."""
    threads = thread_count(order.settings.threads) // count
    order = replace(order, settings=replace(order.settings, threads=threads))
    share = (order.budget.size - OVERHEAD) // count
    workers: dict[Any, _Worker] = {}
    left: list[Job] = []

    def hire() -> None:
        worker = _Worker(order, share)
        workers[worker.line] = worker

    try:
        for _ in range(count):
            hire()
        while workers and (jobs or any(worker.job for worker in workers.values())):
            yield None, None
            for line in wait(list(workers), _SECONDS_BETWEEN_STEPS):
                worker = workers[line]
                job = worker.job
                try:
                    news = worker.line.recv()
                    if not isinstance(news, tuple):
                        worker.job = None
                except (EOFError, OSError):
                    status = workers.pop(line).end()
                    if job is not None:
                        cause = f"{job.source}: its process ended with status {status}"
                        yield job, Outcome(job.source, "failed", error=cause)
                        hire()
                    continue
                if worker.job is None and jobs:
                    worker.give(jobs.popleft())
                if job is not None and news is None:
                    left.append(job)
                elif job is not None:
                    yield job, news
    finally:
        for worker in workers.values():
            worker.end()
    return [*left, *jobs]


class _Worker:
    def __init__(self, order: Order, share: int) -> None:
        context = multiprocessing.get_context("spawn")
        self.line, far_end = context.Pipe()
        self.job: Job | None = None
        self._process = context.Process(target=_serve, args=(far_end, order, share), daemon=True)
        with _deaf_to_interrupts(), _blas_threads(thread_count(order.settings.threads)):
            self._process.start()
        far_end.close()

    def give(self, job: Job) -> None:
        self.job = job
        # If it has died, the next read says so.
        with contextlib.suppress(OSError):
            self.line.send(job)

    def end(self) -> int | None:
        self._process.kill()
        self._process.join()
        self.line.close()
        return self._process.exitcode


@contextlib.contextmanager
def _blas_threads(count: int) -> Iterator[None]:
    """For a process being started. Its BLAS would spin on every core, and stall the others."""
    names = ("OPENBLAS_NUM_THREADS", "MKL_NUM_THREADS", "VECLIB_MAXIMUM_THREADS")
    added = [name for name in names if name not in os.environ]
    os.environ.update(dict.fromkeys(added, str(count)))
    try:
        yield
    finally:
        for name in added:
            del os.environ[name]


@contextlib.contextmanager
def _deaf_to_interrupts() -> Iterator[None]:
    """Ctrl-C reaches all processes, and one that is still starting would print a traceback."""
    if not hasattr(signal, "pthread_sigmask"):
        yield
        return
    from multiprocessing import resource_tracker

    # Starting the tracker would undo the mask.
    resource_tracker.ensure_running()
    before = signal.pthread_sigmask(signal.SIG_BLOCK, {signal.SIGINT})
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, before)


def _serve(line: Connection, order: Order, share: int) -> None:
    """Sends steps, and after each job its outcome. None says that it is free, and did nothing."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    threading.Thread(target=_end_with_parent, daemon=True).start()
    told_at = 0.0

    def tell(step: Step) -> None:
        nonlocal told_at
        if time.perf_counter() >= told_at + _SECONDS_BETWEEN_STEPS:
            line.send(step)
            told_at = time.perf_counter()

    with contextlib.suppress(EOFError, OSError):
        line.send(None)
        while True:
            job, told_at = line.recv(), time.perf_counter()
            line.send(completed(Work(job, order).run(share), tell))


def _end_with_parent() -> None:
    """Otherwise a killed batch would go on writing under the one that resumes it."""
    parent = multiprocessing.parent_process()
    assert parent is not None
    parent.join()
    os._exit(1)
