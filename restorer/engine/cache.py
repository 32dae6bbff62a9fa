"""Compiles functions to native code once, and keeps them on disk.

numba's own cache is keyed by one file's date, so it serves stale code when a function in another
file changes. This one is keyed by a hash of everything that went in.
"""

import contextlib
import hashlib
import os
import pickle
import sys
import threading
import uuid
from collections.abc import Callable, Iterator
from contextvars import ContextVar
from dataclasses import dataclass
from functools import cache
from pathlib import Path
from typing import Any

import numba
import platformdirs
from numba import types
from numba.core import compiler, serialize
from numba.core.ccallback import CFunc
from numba.core.runtime import rtsys

# Neither NaN nor the order of sums may be assumed away: NaN marks unobserved data, and a result
# must not depend on how work is split among threads.
OPTIONS = {"error_model": "numpy", "fastmath": {"contract", "arcp", "nsz"}}

_lock = threading.RLock()
_loaded: dict[str, "Native"] = {}
_listener: ContextVar[Callable[[str], None] | None] = ContextVar("listener", default=None)


@dataclass(frozen=True)
class Native:
    """A C function of 64-bit integers. It returns 1, or 0 if its code raised an exception."""

    address: int
    call: Callable[..., int]
    # What keeps the code loaded.
    owner: object


def directory() -> Path:
    return Path(os.environ.get("RESTORER_CACHE") or platformdirs.user_cache_dir("restorer"))


@contextlib.contextmanager
def announcing(listener: Callable[[str], None]) -> Iterator[None]:
    """Tell `listener` the name of each function that this thread has to compile."""
    token = _listener.set(listener)
    try:
        yield
    finally:
        _listener.reset(token)


def digest(*parts: object) -> str:
    return hashlib.sha256(repr((_toolchain(), parts)).encode()).hexdigest()[:24]


def native(label: str, key: str, build: Callable[[], Any], arity: int) -> Native:
    """The compiled form of the Python function that `build` returns. `key` must determine it."""
    with _lock:
        if key not in _loaded:
            function = build()
            # Symbols are global to the process, and numba names them after the function.
            function.__qualname__ = f"{function.__name__}_{key}"
            compiled = CFunc(function, ((types.int64,) * arity, types.int64), {}, dict(OPTIONS))
            compiled._cache = _Stored(key, label)
            compiled.compile()
            _loaded[key] = Native(compiled.address, compiled.ctypes, compiled)
        return _loaded[key]


def builtin(function: Any, *variant: object) -> Native:
    """One of the engine's own functions, compiled."""
    key = digest(function.__module__, function.__name__, variant)
    return native("the engine", key, lambda: function, function.__code__.co_argcount)


@cache
def _toolchain() -> str:
    """What all compiled code depends on, including the modules that are compiled as they stand."""
    from numba.core.registry import cpu_target

    sources = hashlib.sha256()
    for name in (
        "arguments",
        "band",
        "cache",
        "functions",
        "layout",
        "loops",
        "methods",
        "native",
        "products",
        "random",
        "runner",
        "scalar",
        "sums",
    ):
        sources.update((Path(__file__).parent / f"{name}.py").read_bytes())
    processor = cpu_target.target_context.codegen().magic_tuple()
    return repr((sys.version, numba.__version__, processor, sources.hexdigest()))


def recalled(key: str, label: str) -> Any:
    """What was kept under this key. If nothing was, the caller is taken to compile `label` now."""
    try:
        return pickle.loads((directory() / f"{key}.code").read_bytes())
    except (OSError, EOFError, pickle.UnpicklingError):
        if listener := _listener.get():
            listener(label)
        return None


def keep(key: str, content: object) -> None:
    partial = directory() / f"{key}.{uuid.uuid4().hex}"
    # With nowhere to write, each process compiles for itself.
    with contextlib.suppress(OSError):
        partial.parent.mkdir(parents=True, exist_ok=True, mode=0o700)
        partial.write_bytes(serialize.dumps(content))
        partial.replace(partial.with_suffix(".code"))


@dataclass
class _Stored:
    """One compiled function on disk, in the shape of a numba cache."""

    key: str
    label: str

    def load_overload(self, signature: Any, context: Any) -> Any:
        if (content := recalled(self.key, self.label)) is None:
            return None
        # The code may call numba's runtime. The rest of its slow start-up is for compiling.
        rtsys.initialize(context)
        return compiler.CompileResult._rebuild(context, *content)

    def save_overload(self, signature: Any, result: Any) -> None:
        if not result.library.has_dynamic_globals:
            keep(self.key, result._reduce())
