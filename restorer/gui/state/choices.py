"""The recipe as it stands in the forms, where it may be unfinished."""

from typing import Any

from PyQt6.QtCore import QObject, pyqtSignal

from restorer.model.bounds import bounds_text
from restorer.model.contracts import KINDS
from restorer.model.errors import InputError
from restorer.model.parameters import Parameter
from restorer.model.plugin import Plugin
from restorer.model.recipe import Recipe
from restorer.recipes import plugin_from, preset, recipe_from
from restorer.registry import key_of, registry

from .wording import request, starting_value


class Choices(QObject):
    """Values are kept as typed. `recipe` checks them, with the messages of the command line."""

    changed = pyqtSignal()
    learned = pyqtSignal()

    def __init__(self) -> None:
        super().__init__()
        self._names: dict[str, str] = {}
        # By kind and name, so that a plugin's settings are still there on coming back to it.
        self._settings: dict[tuple[str, str], dict[str, Any]] = {}
        self._values: dict[str, Any] = {}
        # What the last run or preview chose, and whether it was made with these choices.
        self._known = Recipe()
        self._fresh = False
        self.revision = 0

    def name(self, kind: str) -> str | None:
        """None where the plugin is left to the preset or the data."""
        return self._names.get(kind)

    def automatic_name(self, kind: str) -> str | None:
        plugin = None if kind in self._names else getattr(self._known, kind)
        return key_of(plugin.name) if plugin else None

    def plugin_class(self, kind: str) -> type[Plugin] | None:
        name = self.name(kind) or self.automatic_name(kind) or ""
        entry = registry().entry(kind, name)
        return entry.plugin if entry else None

    def choose(self, kind: str, name: str | None, **settings: Any) -> None:
        if name is None:
            self._names.pop(kind, None)
        else:
            self._names[kind] = name
            if (kind, name) not in self._settings:
                self._settings[kind, name] = self._first_settings(kind, name)
            self._settings[kind, name].update(settings)
        self._change()

    def value(self, kind: str | None, key: str) -> Any:
        """A plugin's setting or, with no kind, one of the recipe's own values."""
        if kind is None:
            return self._values.get(key)
        return self._settings.get((kind, self._names.get(kind, "")), {}).get(key)

    def set(self, kind: str | None, key: str, value: Any) -> None:
        """Blank text is no value. Setting an automatic plugin's parameter picks that plugin."""
        if isinstance(value, str) and not value.strip():
            value = None
        if kind is None:
            self._values[key] = value
            self._change()
        elif name := self.name(kind) or self.automatic_name(kind):
            self.choose(kind, name, **{key: value})

    def known(self, kind: str | None, key: str) -> Any:
        """The value that was used where none was given, once it is known."""
        if not self._fresh:
            return None
        if key == "bounds" and self._known.bounds:
            return bounds_text(self._known.bounds)
        return getattr(self._known if kind is None else getattr(self._known, kind), key, None)

    def learn(self, recipe: Recipe, revision: int) -> None:
        if revision == self.revision and not (self._fresh and recipe is self._known):
            self._known, self._fresh = recipe, True
            self.learned.emit()

    def used(self, kind: str) -> Any:
        """The plugin, with its automatic values once they are known."""
        if self._fresh:
            return getattr(self._known, kind)
        table = self._table(kind)
        return None if table is None else plugin_from(kind, table)

    def recipe(self) -> Recipe:
        return recipe_from(self._values | {kind: self._table(kind) for kind in KINDS})

    def take(self, recipe: Recipe) -> None:
        self._names, self._values, self._known = {}, {}, Recipe()
        for key, value in recipe.choices().items():
            if isinstance(value, Plugin):
                name = self._names[key] = key_of(value.name)
                self._settings[key, name] = _settings_of(value)
            else:
                self._values[key] = bounds_text(value) if key == "bounds" else value
        self._change()

    def forget_missing(self) -> None:
        """After plugins were reloaded, when some of them or their parameters may be gone."""
        for (kind, name), settings in list(self._settings.items()):
            if entry := registry().entry(kind, name):
                declared = {parameter.name for parameter in entry.plugin.parameters()}
                self._settings[kind, name] = {k: v for k, v in settings.items() if k in declared}
        self._known = Recipe()
        self._change()

    def _table(self, kind: str) -> dict[str, Any] | None:
        if (name := self.name(kind)) is None:
            return None
        settings = self._settings[kind, name].items()
        plugin = self.plugin_class(kind)
        declared = plugin.parameters() if plugin else ()
        if lacking := [p.name for p in declared if p.required and self.value(kind, p.name) is None]:
            raise InputError(request(name, lacking))
        return {"name": name} | {key: value for key, value in settings if value is not None}

    def _first_settings(self, kind: str, name: str) -> dict[str, Any]:
        if chosen := self._values.get("preset") or self._known.preset:
            plugin = getattr(preset(chosen), kind)
            if plugin is not None and key_of(plugin.name) == name:
                return _settings_of(plugin)
        parameters = registry().find(kind, name).parameters()
        return {p.name: starting_value(name, p) for p in parameters}

    def _change(self) -> None:
        self.revision += 1
        self._fresh = False
        self.changed.emit()


def _settings_of(plugin: Plugin) -> dict[str, Any]:
    return {p.name: _as_typed(p, getattr(plugin, p.name)) for p in plugin.parameters()}


def _as_typed(parameter: Parameter, value: Any) -> Any:
    if parameter.kind == "source":
        return value
    if value == parameter.default and not parameter.required:
        return None
    return "auto" if value is None else value
