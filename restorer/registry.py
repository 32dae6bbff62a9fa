"""Finds plugins: in installed packages, in the user's folder, and in files that are named.

Built-in ones arrive through an entry point, like anyone else's. Whatever cannot be used is
skipped and noted in `problems`, and the rest still works.
"""

import contextlib
import difflib
import hashlib
import importlib
import inspect
import linecache
import os
import pkgutil
import re
import sys
import threading
import types
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import platformdirs
import pluggy

from restorer.model.contracts import KINDS
from restorer.model.errors import InputError, PluginError
from restorer.model.faults import cause
from restorer.model.plugin import Plugin

hookimpl = pluggy.HookimplMarker("restorer")

# Raised when a plugin written for the one before could go wrong. A plugin's module says which it
# needs with `RESTORER_API = 1`.
API_VERSION = 1
BUILT_IN = "built-in"
HOOKS = {
    "operator": "restorer_operators",
    "noise": "restorer_noises",
    "analysis": "restorer_analyses",
    "penalty": "restorer_penalties",
    "sampler": "restorer_samplers",
}
# A plugin that calls `sys.exit` must not end the program.
_FAULTS = (Exception, SystemExit)


@dataclass(frozen=True)
class Entry:
    plugin: type[Plugin]
    # "built-in", a package's name, or a file's absolute path.
    origin: str


def plugin_folder() -> Path:
    """Every `.py` file in it is loaded, unless its name starts with `_` or `.`."""
    chosen = os.environ.get("RESTORER_PLUGINS")
    return Path(chosen) if chosen else platformdirs.user_data_path("restorer", False) / "plugins"


def key_of(name: str) -> str:
    return name.strip().lower().replace("_", "-")


class Registry:
    def __init__(self) -> None:
        self._entries: dict[str, dict[str, Entry]] = {kind: {} for kind in KINDS}
        self._problems: dict[str, list[str]] = {}
        # Those given to `add_file`, and to `add`: what a reload would not find by itself.
        self.files: list[Path] = []
        self._holders: list[tuple[object, str]] = []
        # Strangers' modules, which a reload imports anew.
        self._modules: set[str] = set()

    @property
    def problems(self) -> list[str]:
        """What could not be loaded, and why."""
        return [problem for problems in self._problems.values() for problem in problems]

    def offered_by(self, origin: str) -> list[type[Plugin]]:
        entries = (entry for kind in self._entries.values() for entry in kind.values())
        return [entry.plugin for entry in entries if entry.origin == origin]

    def entries(self, kind: str) -> dict[str, Entry]:
        return dict(sorted(self._entries[kind].items()))

    def entry(self, kind: str, name: str) -> Entry | None:
        """Letter case does not count, and an underscore is a dash."""
        return self._entries[kind].get(key_of(name))

    def find(self, kind: str, name: str) -> type[Plugin]:
        if entry := self.entry(kind, name):
            return entry.plugin
        entries = self._entries[kind]
        close = difflib.get_close_matches(name.lower(), entries, 1)
        hint = f"Did you mean {close[0]}? " if close else ""
        skipped = "".join(f"\n{problem}" for problem in self.problems)
        known = ", ".join(sorted(entries))
        raise InputError(f"there is no {kind} named {name!r}. {hint}There are: {known}.{skipped}")

    def discover(self) -> None:
        """Loads installed packages, then the user's folder. The first to take a name keeps it."""
        # pluggy's own loader would stop at the first broken package.
        points = metadata.entry_points(group="restorer")
        for point in sorted(points, key=lambda point: (point.name != BUILT_IN, point.value)):
            ours = point.name == BUILT_IN and point.module == "restorer_plugins"
            origin = BUILT_IN if ours else point.dist.name if point.dist else point.name
            before = set(sys.modules)
            with self._skipping(origin):
                if not self._add_tree(point.load(), origin):
                    raise PluginError(_NO_HOOK)
            if not ours:
                top = point.module.partition(".")[0]
                self._modules |= {n for n in set(sys.modules) - before if n.split(".")[0] == top}
        for path in sorted(plugin_folder().glob("[!_.]*.py")):
            self._load(path.resolve())

    def add_file(self, path: str | Path) -> None:
        """Loads a one-file plugin, in place of any earlier version of it.

        Raises `PluginError` if all of it was skipped. The file is still tried again on `reload`.
        """
        path = Path(path).expanduser().resolve()
        if not path.is_file():
            raise InputError(f"{path}: there is no such plugin file")
        with _lock:
            if path not in self.files:
                self.files.append(path)
            self._load(path)
            if not self.offered_by(str(path)):
                reasons = self._problems.setdefault(str(path), [f"{path} offers no plugin"])
                raise PluginError("\n".join(reasons))

    def add(self, holder: object, origin: str) -> None:
        """Registers what the hooks of a module or object return."""
        with _lock, self._skipping(origin):
            self._holders.append((holder, origin))
            self._add_tree(holder, origin)

    def reload(self) -> None:
        """Reads everything but the built-ins anew. Plugins that are in use go on as they were."""
        with _lock:
            _forget(self._modules)
            fresh = Registry()
            fresh.discover()
            for path in self.files:
                fresh.files.append(path)
                fresh._load(path)
            for holder, origin in self._holders:
                fresh.add(holder, origin)
            # At one stroke, as other threads may be reading.
            vars(self).update(vars(fresh))

    def _load(self, path: Path) -> None:
        origin = str(path)
        self._problems.pop(origin, None)
        self._entries = {
            kind: {key: entry for key, entry in entries.items() if entry.origin != origin}
            for kind, entries in self._entries.items()
        }
        name = f"restorer_file_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
        module = sys.modules[name] = types.ModuleType(name)
        module.__file__ = origin
        before = set(sys.modules)
        with self._skipping(origin):
            # From source every time: cached bytecode can miss an edit made within the same second.
            exec(compile(path.read_bytes(), origin, "exec", dont_inherit=True), vars(module))
            if not self._add_tree(module, origin):
                raise PluginError(_NO_HOOK)
        for helper in set(sys.modules) - before:
            if Path(getattr(sys.modules[helper], "__file__", None) or "").parent == path.parent:
                self._modules.add(helper)

    @contextlib.contextmanager
    def _skipping(self, origin: str, part: str = "") -> Iterator[None]:
        try:
            yield
        except _FAULTS as error:
            subject = f"{origin}: {part}" if part else origin
            self._problems.setdefault(origin, []).append(f"{subject} was skipped: {cause(error)}")

    def _add_tree(self, holder: object, origin: str) -> bool:
        """Whether it had hooks. A package with none of its own offers those of its modules."""
        needed = getattr(holder, "RESTORER_API", API_VERSION)
        if needed != API_VERSION:
            raise PluginError(
                f"it needs version {needed!r} of the plugin API, and this is version {API_VERSION}"
            )
        manager = pluggy.PluginManager("restorer")
        manager.register(holder)
        hooks = {hook.name: hook for hook in manager.get_hookcallers(holder) or ()}
        for name, hook in hooks.items():
            with self._skipping(origin, name):
                kind = next((kind for kind in HOOKS if HOOKS[kind] == name), None)
                if kind is None:
                    raise PluginError(f"the hooks are {', '.join(HOOKS.values())}")
                offered = hook.get_hookimpls()[0].function()
                if not isinstance(offered, Iterable) or isinstance(offered, str):
                    raise PluginError(f"it must return a list of classes, not {offered!r}")
                for plugin in offered:
                    with self._skipping(origin, getattr(plugin, "__name__", repr(plugin))):
                        self._enter(kind, plugin, origin)
        found = bool(hooks)
        for module in () if hooks else pkgutil.iter_modules(getattr(holder, "__path__", [])):
            if not module.name.startswith("_"):
                name, hooked = f"{getattr(holder, '__name__', '')}.{module.name}", True
                with self._skipping(origin, name):
                    hooked = self._add_tree(importlib.import_module(name), origin)
                found |= hooked
        return found

    def _enter(self, kind: str, plugin: type[Plugin], origin: str) -> None:
        if not (isinstance(plugin, type) and issubclass(plugin, KINDS[kind])):
            raise PluginError(f"{HOOKS[kind]} takes subclasses of restorer.{KINDS[kind].__name__}")
        name = getattr(plugin, "name", None)
        if not (isinstance(name, str) and re.fullmatch(r"\w[\w.-]*", name)):
            raise PluginError('give it a name of letters, digits and dashes, as in name = "mine"')
        if inspect.isabstract(plugin):
            missing = sorted(getattr(plugin, "__abstractmethods__", ()))
            raise PluginError(f"it must define {' and '.join(missing)}")
        declared = {parameter.name for parameter in plugin.parameters()}
        if "name" in declared:
            raise PluginError(f'write name = "{name}" without a type, which makes it a parameter')
        if "__dataclass_fields__" not in vars(plugin) and any(
            "Param(" in str(hint) for hint in inspect.get_annotations(plugin).values()
        ):
            raise PluginError("put @dataclass(frozen=True) above it, or it has no parameters")
        taken = self._entries[kind].setdefault(key_of(name), Entry(plugin, origin))
        if taken.plugin is not plugin:
            raise PluginError(f"the {kind} name {name!r} is already taken, by {taken.origin}")


_NO_HOOK = (
    "it has no hook. End it with a function such as restorer_penalties, marked "
    "@restorer.hookimpl, that returns a list of its classes"
)


def _forget(names: Iterable[str]) -> None:
    """So that these modules are next imported from their source."""
    for name in names:
        spec = getattr(sys.modules.pop(name, None), "__spec__", None)
        if cached := getattr(spec, "cached", None):
            with contextlib.suppress(OSError):
                if Path(cached).parent.name == "__pycache__":
                    Path(cached).unlink()
    importlib.invalidate_caches()
    linecache.checkcache()


_lock = threading.RLock()
_shared: Registry | None = None


def registry() -> Registry:
    """The process's registry, filled on first use."""
    global _shared
    with _lock:
        if _shared is None:
            _shared = Registry()
            _shared.discover()
        return _shared
