"""Finds plugins. Built-in ones arrive through an entry point, like anyone else's."""

import difflib
import hashlib
import importlib
import pkgutil
import sys
import threading
import types
from collections.abc import Iterator
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path

import pluggy

from restorer.model.contracts import KINDS
from restorer.model.errors import InputError, PluginError
from restorer.model.plugin import Plugin

hookimpl = pluggy.HookimplMarker("restorer")
_hookspec = pluggy.HookspecMarker("restorer")

_HOOKS = {
    "operator": "restorer_operators",
    "noise": "restorer_noises",
    "analysis": "restorer_analyses",
    "penalty": "restorer_penalties",
    "sampler": "restorer_samplers",
}
BUILT_IN = "built-in"


class _Hooks:
    """Each returns a list of plugin classes."""

    @_hookspec
    def restorer_operators(self) -> None: ...
    @_hookspec
    def restorer_noises(self) -> None: ...
    @_hookspec
    def restorer_analyses(self) -> None: ...
    @_hookspec
    def restorer_penalties(self) -> None: ...
    @_hookspec
    def restorer_samplers(self) -> None: ...


@dataclass(frozen=True)
class Entry:
    plugin: type[Plugin]
    origin: str


class Registry:
    def __init__(self) -> None:
        self._manager = pluggy.PluginManager("restorer")
        self._manager.add_hookspecs(_Hooks)
        self._entries: dict[str, dict[str, Entry]] = {kind: {} for kind in KINDS}
        # What could not be loaded, and why. The rest still works.
        self.problems: list[str] = []

    def entries(self, kind: str) -> dict[str, Entry]:
        return dict(sorted(self._entries[kind].items()))

    def find(self, kind: str, name: str) -> type[Plugin]:
        entries = self._entries[kind]
        if entry := entries.get(name.strip().lower().replace("_", "-")):
            return entry.plugin
        close = difflib.get_close_matches(name.lower(), entries, 1)
        hint = f"Did you mean {close[0]}? " if close else ""
        skipped = "".join(f"\n{problem}" for problem in self.problems)
        known = ", ".join(sorted(entries))
        raise InputError(f"there is no {kind} named {name!r}. {hint}There are: {known}.{skipped}")

    def add_installed(self) -> None:
        # pluggy's own loader would stop at the first broken package.
        points = metadata.entry_points(group="restorer")
        for point in sorted(points, key=lambda point: point.name != BUILT_IN):
            origin = point.name if point.name == BUILT_IN or not point.dist else point.dist.name
            try:
                self._add_tree(point.load(), origin)
            except Exception as error:
                self.problems.append(f"{origin} was skipped: {error!r}")

    def add_file(self, path: str | Path) -> None:
        """Loads a one-file plugin, in place of any earlier version of it."""
        path = Path(path).resolve()
        name = f"restorer_file_{hashlib.sha256(bytes(path)).hexdigest()[:12]}"
        module = sys.modules[name] = types.ModuleType(name)
        module.__file__ = str(path)
        try:
            # From source every time: cached bytecode can miss an edit made within the same second.
            exec(compile(path.read_bytes(), path, "exec"), vars(module))
        except Exception as error:
            raise PluginError(f"{path} could not be loaded: {error!r}") from error
        for entries in self._entries.values():
            for stale in [key for key, entry in entries.items() if entry.origin == str(path)]:
                del entries[stale]
        if self._manager.has_plugin(name):
            self._manager.unregister(name=name)
        self.add(module, str(path))

    def add(self, holder: object, origin: str) -> None:
        """Registers what the hooks of a module or object return."""
        self._manager.register(holder)
        for kind, hook in _HOOKS.items():
            for implementation in getattr(self._manager.hook, hook).get_hookimpls():
                if implementation.plugin is holder:
                    for plugin in implementation.function() or ():
                        self._enter(kind, plugin, origin)

    def _enter(self, kind: str, plugin: type[Plugin], origin: str) -> None:
        if not (
            isinstance(plugin, type) and issubclass(plugin, KINDS[kind]) and hasattr(plugin, "name")
        ):
            self.problems.append(
                f"{origin}: {plugin!r} was skipped: it must be a subclass of "
                f"restorer.{KINDS[kind].__name__} with a name"
            )
        elif taken := self._entries[kind].get(plugin.name.lower().replace("_", "-")):
            self.problems.append(
                f"{origin}: the {kind} {plugin.name!r} was skipped: {taken.origin} has that name"
            )
        else:
            self._entries[kind][plugin.name.lower().replace("_", "-")] = Entry(plugin, origin)

    def _add_tree(self, holder: object, origin: str) -> None:
        """A package with no hooks of its own offers those of its public modules."""
        self.add(holder, origin)
        if isinstance(holder, types.ModuleType) and not self._manager.get_hookcallers(holder):
            for name in _public_modules(holder):
                try:
                    self._add_tree(importlib.import_module(name), origin)
                except Exception as error:
                    self.problems.append(f"{origin}: {name} was skipped: {error!r}")


def _public_modules(package: types.ModuleType) -> Iterator[str]:
    for found in pkgutil.iter_modules(getattr(package, "__path__", [])):
        if not found.name.startswith("_"):
            yield f"{package.__name__}.{found.name}"


_lock = threading.RLock()
_shared: Registry | None = None


def registry() -> Registry:
    """The process's registry, filled on first use."""
    global _shared
    with _lock:
        if _shared is None:
            _shared = Registry()
            _shared.add_installed()
        return _shared
