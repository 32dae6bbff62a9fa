"""Runs a recipe over files."""

import os
import time
from collections import deque
from collections.abc import Generator, Sequence
from contextlib import ExitStack, closing, suppress
from dataclasses import replace
from pathlib import Path

from restorer.batch.fingerprints import digest_of
from restorer.batch.jobs import Job, find_jobs, inputs_among_results
from restorer.batch.order import Order
from restorer.batch.processes import looks_small, side_by_side, worker_count
from restorer.batch.progress import Event, Outcome, Progress, events_of
from restorer.batch.series import with_shared_choices
from restorer.batch.settings import Settings
from restorer.batch.summary import Summary
from restorer.batch.work import Work
from restorer.model.errors import InputError
from restorer.recipes import RecipeLike, as_recipe

# Starting other processes pays only if the files that are left would take longer than this.
_SECONDS_WORTH_SHARING = 4.0


def run_batch(
    inputs: Sequence[str | os.PathLike[str]],
    output: str | os.PathLike[str],
    recipe: RecipeLike | None = None,
    settings: Settings | None = None,
) -> Generator[Progress, None, None]:
    """Restores files and folders into `output`. A wrong call raises `InputError` at once.

    The batch works only while it is asked for its progress. To cancel it, close it.
    """
    order = Order.of(Path(output), as_recipe(recipe), settings or Settings())
    jobs = find_jobs(inputs, order.output)
    try:
        order.output.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        cause = "it is a file" if order.output.is_file() else error.strerror
        raise InputError(f"the results cannot go into {order.output}: {cause}") from None
    return _progress(jobs, replace(order, guarded=inputs_among_results(jobs)))


def _progress(jobs: list[Job], order: Order) -> Generator[Progress, None, None]:
    positions = {job: position for position, job in enumerate(jobs)}
    summary = Summary(order.output)
    begun: dict[Job, float] = {}
    finished, activity = 0, "starting"
    # It stands until the batch ends. A cut-off batch that overwrites can so tell its own results.
    call = digest_of([order.stamp, *(os.fspath(job.source) for job in jobs)])
    marker = order.output / f".{call[:12]}.overwriting"
    if order.settings.overwrite:
        if not marker.exists():
            marker.touch()
        order = replace(order, began_ns=marker.stat().st_mtime_ns)
    try:
        with closing(_events(deque(jobs), order)) as events:
            for job, news in events:
                outcome = None
                if isinstance(news, Outcome) and job is not None:
                    outcome, finished = news, finished + 1
                    begun.pop(job, None)
                    summary.add(positions[job], outcome)
                elif isinstance(news, tuple) and job is not None:
                    begun[job], activity = news[0], f"{job.source.name}: {news[1]}"
                elif isinstance(news, tuple):
                    activity = news[1]
                fraction = (finished + sum(begun.values())) / len(jobs)
                yield Progress(finished, len(jobs), fraction, activity, outcome)
        marker.unlink(missing_ok=True)
    except BaseException:
        with suppress(OSError):
            summary.write()
        raise
    summary.write()


def _events(jobs: deque[Job], order: Order) -> Generator[Event, None, None]:
    with ExitStack() as stack:
        if (address := order.settings.scheduler) is not None:
            from restorer.batch.cluster import connected, on_cluster

            yield None, (0.0, f"connecting to {address}")
            client = stack.enter_context(connected(address))
        if order.recipe.share_tuning and len(jobs) > 1:
            tuning = with_shared_choices(
                [job for job in jobs if not job.fault] or list(jobs), order
            )
            order = yield from events_of(None, tuning, (0.0, "tuning the series"))
        yield from (
            _on_this_machine(jobs, order) if address is None else on_cluster(jobs, order, client)
        )


def _on_this_machine(jobs: deque[Job], order: Order) -> Generator[Event, None, None]:
    """The first files run here, which compiles what they need once, and shows what they cost."""
    may_share = True
    while jobs:
        job, began = jobs.popleft(), time.perf_counter()
        outcome = yield from events_of(job, Work(job, order).run())
        assert outcome is not None
        seconds = time.perf_counter() - began
        yield job, outcome
        if may_share and outcome.status == "done" and seconds * len(jobs) > _SECONDS_WORTH_SHARING:
            may_share = False
            small = deque(filter(looks_small, jobs))
            if (count := worker_count(order, len(small))) > 1:
                shared = set(small)
                jobs = deque(job for job in jobs if job not in shared)
                jobs.extend((yield from side_by_side(small, order, count)))
