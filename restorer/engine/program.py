"""A graph, ready to run."""

import contextlib
from collections.abc import Sequence

from restorer.model.arrays import Array

from .fused import FusedPass
from .graph import Lazy, blank
from .layout import Buffer
from .schedule import Evaluation, Pass, Schedule, stored_node


class Program:
    """Each step replaces every stored array in `updates` by the lazy array paired with it."""

    def __init__(self, updates: Sequence[tuple[Lazy, Lazy]], threads: int = 1) -> None:
        schedule = Schedule(updates)
        self._threads = threads
        self.is_fused = len(schedule.work) == 1
        self._stepped = schedule.stepped
        for node in self._stepped:
            node.spare = node.spare or Buffer(node.space, node.outputs)
        self._work = [
            FusedPass(item, threads, self.is_fused) if isinstance(item, Pass) else item
            for item in schedule.work
        ]

    def run(self, first_step: int = 0, steps: int = 1) -> None:
        passes = [item for item in self._work if isinstance(item, FusedPass)]
        for fused in passes:
            fused.locate(self._stepped)
        if self.is_fused:
            passes[0].run(first_step, steps, 0)
            if steps % 2:
                self._swap()
            return
        with self._fourier_threads():
            for step in range(steps):
                for item in self._work:
                    if isinstance(item, Evaluation):
                        arguments = [argument.buffer.values for argument in item.arguments]
                        item.result.buffer.assign(item.node.function(*arguments))
                    else:
                        item.run(first_step + step, 1, step % 2)
                self._swap()

    def _swap(self) -> None:
        for node in self._stepped:
            assert node.spare is not None
            node.buffer, node.spare = node.spare, node.buffer

    def _fourier_threads(self) -> contextlib.AbstractContextManager[object]:
        if self._threads == 1:
            return contextlib.nullcontext()
        from scipy.fft import set_workers

        return set_workers(self._threads)  # type: ignore[no-any-return]


def evaluated(array: Lazy, threads: int = 1) -> Lazy:
    """A stored copy of a lazy array."""
    result = blank(array.space, len(array))
    if stored_node(array):
        result.assign(array.values)
    else:
        Program([(result, array)], threads).run()
    return result


def computed(array: Lazy, threads: int = 1) -> Array:
    return evaluated(array, threads).values
