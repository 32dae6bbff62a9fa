"""The threads that help the calling one."""

import ctypes
import os
import sys
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import cache

from restorer.model.errors import InputError

_MOST = 256


def thread_count(asked: int | None) -> int:
    """As many as were asked for, or else one for each core that this process may use."""
    if asked is None:
        usable = os.sched_getaffinity(0) if hasattr(os, "sched_getaffinity") else None
        return len(usable) if usable else os.cpu_count() or 1
    if not isinstance(asked, int) or not 1 <= asked <= _MOST:
        raise InputError(f"threads must be a whole number from 1 to {_MOST}, not {asked!r}")
    return asked


@cache
def _pool(process: int) -> ThreadPoolExecutor:
    """One for each process, as threads do not survive a fork."""
    return ThreadPoolExecutor(_MOST, thread_name_prefix="restorer")


def together(work: Callable[[int], object], workers: int) -> None:
    """Runs `work(0)` here and the others beside it. Any one of them alone must do the whole job."""
    helpers = [_pool(os.getpid()).submit(work, worker) for worker in range(1, workers)]
    try:
        work(0)
    finally:
        for helper in helpers:
            if not helper.cancel():
                helper.result()


@cache
def waiting_functions() -> tuple[int, int]:
    """The addresses of the system's calls to let another thread run, and to sleep briefly."""
    if sys.platform == "win32":
        # Its shortest sleep is a millisecond, which is too long.
        functions = [ctypes.windll.kernel32.SwitchToThread] * 2
    else:
        functions = [ctypes.CDLL(None).sched_yield, ctypes.CDLL(None).usleep]
    give_way, sleep = (ctypes.cast(function, ctypes.c_void_p).value or 0 for function in functions)
    return give_way, sleep
