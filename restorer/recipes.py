"""Recipes as users write them: keywords, `name:key=value` text, TOML files and presets."""

import base64
import dataclasses
import io
import json
import os
import re
import tomllib
import zlib
from collections.abc import Collection, Iterable, Mapping
from importlib import resources
from pathlib import Path
from typing import Any

import numpy as np

from restorer.model.contracts import KINDS
from restorer.model.errors import InputError
from restorer.model.parameters import says_automatic
from restorer.model.plugin import Plugin
from restorer.model.recipe import CALIBRATIONS, Recipe
from restorer.registry import registry

FORMAT_VERSION = 1
RecipeLike = Recipe | Mapping[str, Any] | str | os.PathLike[str]

# An array given in place of a file is written into the recipe, up to this size once compressed.
_LARGEST_EMBEDDED = 4 << 20
_LARGEST_EXPANDED = 1 << 30
_LARGEST_FILE = 64 << 20
_KEYS = [field.name for field in dataclasses.fields(Recipe)]
_BACKSLASH = "In double quotes a backslash starts an escape, so write paths with / instead."


def plugin_from(kind: str, given: Any, folder: Path | None = None) -> Plugin:
    """From an instance, `name[:key=value,...]`, or a table with a name. Paths start at `folder`."""
    if isinstance(given, KINDS[kind]):
        return given
    if isinstance(given, type) and issubclass(given, KINDS[kind]):
        return given()
    if kind == "operator" and hasattr(given, "shape"):
        given = {"name": "matrix", "file": given}
    if isinstance(given, str):
        given = _table_from_text(given)
    if not isinstance(given, Mapping):
        raise InputError(
            f"{kind} must be a name, name:key=value text or a plugin, not {given!r:.60}"
        )

    settings = _normalised(given)
    if not isinstance(settings.get("name"), str):
        known = ", ".join(registry().entries(kind))
        raise InputError(f"the {kind}'s table needs a name, one of: {known}")
    plugin = registry().find(kind, settings.pop("name"))
    parameters = {parameter.name.lower(): parameter for parameter in plugin.parameters()}
    if unknown := sorted(settings.keys() - parameters.keys()):
        takes = ", ".join(parameters) or "none"
        hint = f" Give {unknown[0]} apart from the {kind}: in TOML, above the first [table]."
        raise InputError(
            f"{plugin.name} has no parameter {unknown[0]!r}. It takes: {takes}."
            + hint * (unknown[0] in _KEYS)
        )
    for key, parameter in parameters.items():
        if parameter.required and key not in settings:
            raise InputError(f"{plugin.name} needs {key}, as in {plugin.name}:{key}=...")
        if parameter.kind == "source" and key in settings:
            settings[key] = _source(settings[key], folder, plugin.name)
    return plugin(**{parameters[key].name: value for key, value in settings.items()})


def _table_from_text(text: str) -> dict[str, str]:
    name, _, rest = text.partition(":")
    table = {"name": name}
    # Only a comma before `key=` separates, so that a path may contain others.
    for item in re.split(r",(?=\s*[\w-]+\s*=)", rest) if rest.strip() else []:
        key, equals, value = item.partition("=")
        if not equals:
            raise InputError(f"in {text!r}, write {item!r} as key=value")
        if key.strip() in table:
            raise InputError(f"in {text!r}, {key.strip()} is given twice")
        table[key.strip()] = value.strip()
    return table


def _normalised(table: Mapping[str, Any]) -> dict[str, Any]:
    return _keyed(table.items())


def _keyed(pairs: Iterable[tuple[Any, Any]]) -> dict[str, Any]:
    table = {}
    for written, value in pairs:
        if (key := str(written).strip().lower().replace("-", "_")) in table:
            raise InputError(f"{key} is given twice")
        table[key] = value
    return table


def _source(value: Any, folder: Path | None, owner: str) -> Any:
    if isinstance(value, str) and value:
        if re.search(r"[\b\t\n\f\r]", value):
            raise InputError(f"{owner}: {value!r} holds a control character. {_BACKSLASH}")
        return str(((folder or Path()) / Path(value).expanduser()).absolute())
    if not isinstance(value, Mapping):
        return value
    if "npy" not in value:
        raise InputError(f"{owner}: its array was too large to store in the recipe; give it again")
    try:
        content = zlib.decompressobj().decompress(base64.b64decode(value["npy"]), _LARGEST_EXPANDED)
        return np.load(io.BytesIO(content), allow_pickle=False)
    except (ValueError, TypeError, EOFError, MemoryError, zlib.error) as error:
        raise InputError(f"{owner}: the array in the recipe is damaged: {error}") from None


def plugin_text(plugin: Plugin) -> str:
    """As the command line takes it, leaving out defaults. Arrays cannot be written this way."""
    parts = []
    for parameter in plugin.parameters():
        value = getattr(plugin, parameter.name)
        if parameter.kind == "source" and not isinstance(value, str | None):
            parts.append(f"{parameter.name}=<array>")
        elif parameter.required or value != parameter.default:
            shown = "x".join(map(str, value)) if isinstance(value, tuple) else value
            parts.append(f"{parameter.name}={'auto' if value is None else shown}")
    return f"{plugin.name}:{','.join(parts)}" if parts else plugin.name


def recipe_from(choices: Mapping[str, Any], folder: Path | None = None) -> Recipe:
    choices = {key: value for key, value in _normalised(choices).items() if value is not None}
    version = choices.pop("format_version", FORMAT_VERSION)
    if version != FORMAT_VERSION and str(version).strip() != str(FORMAT_VERSION):
        raise InputError(f"the recipe has format {version!r}; this release reads {FORMAT_VERSION}")
    if unknown := sorted(choices.keys() - set(_KEYS)):
        raise InputError(f"a recipe has no {unknown[0]!r}. It takes: {', '.join(_KEYS)}.")
    choices = {key: value for key, value in choices.items() if not says_automatic(value)}
    for kind in KINDS.keys() & choices.keys():
        choices[kind] = plugin_from(kind, choices[kind], folder)
    if "preset" in choices:
        choices["preset"] = name = str(choices["preset"]).strip().lower()
        if name not in preset_names():
            raise InputError(
                f"there is no preset named {name!r}. There are: {', '.join(preset_names())}."
            )
    return Recipe(**choices)


def as_recipe(given: RecipeLike | None, without: Collection[str] = ()) -> Recipe:
    if isinstance(given, Recipe):
        return given
    if given is None or isinstance(given, Mapping):
        return recipe_from(_except(given or {}, without))
    return load_recipe(given, without)


def overriding(choices: Mapping[str, Any], given: RecipeLike | None) -> Recipe:
    """Flags or keywords, over a recipe. "auto" takes back what the recipe chose."""
    chosen = recipe_from(choices)
    opened = [key for key, value in _normalised(choices).items() if says_automatic(value)]
    if "temperature" in opened:
        opened += CALIBRATIONS
    # A plugin that is replaced need not load: its array may have been too large to store.
    stored = as_recipe(given, without=KINDS.keys() & chosen.choices().keys())
    return chosen.over(stored.replace(**dict.fromkeys(opened)))


def _except(table: Mapping[str, Any], keys: Collection[str]) -> dict[str, Any]:
    return {key: value for key, value in _normalised(table).items() if key not in keys}


def load_recipe(path: str | os.PathLike[str], without: Collection[str] = ()) -> Recipe:
    """From a TOML recipe, or from a JSON report, whose run it repeats."""
    path = Path(path)
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise InputError(f"a recipe is at most {_LARGEST_FILE >> 20} MB")
        text, is_json = path.read_text("utf-8-sig"), path.suffix.lower() == ".json"
        table = _parsed(text, is_json) if text.strip() else {}
        if is_json and isinstance(table, dict):
            table = table.get("recipe", table)
        if not isinstance(table, dict):
            raise InputError("this is neither a recipe nor a report")
        if not table:
            raise InputError("the recipe is empty")
        return recipe_from(_except(table, without), path.parent)
    except OSError as error:
        raise InputError(f"{path}: {error.strerror}") from None
    except UnicodeError:
        raise InputError(f"{path}: a recipe must be saved as UTF-8 text") from None
    except (ValueError, RecursionError) as error:
        raise InputError(f"{path}: {error}") from None


def _parsed(text: str, is_json: bool) -> Any:
    try:
        return json.loads(text, object_pairs_hook=_keyed) if is_json else tomllib.loads(text)
    except (json.JSONDecodeError, tomllib.TOMLDecodeError) as error:
        message = f"it is not valid {'JSON' if is_json else 'TOML'}. {error}"
        if place := re.search(r"line (\d+)", str(error)):
            # As a literal, which shows a non-breaking space for what it is.
            line = text.split("\n")[int(place[1]) - 1].strip(" ")
            message += f", in {line!r:.80}." + f" {_BACKSLASH}" * ("\\" in line)
        raise InputError(message) from None


def recipe_table(recipe: Recipe) -> dict[str, Any]:
    """Fit for JSON and for TOML."""
    table: dict[str, Any] = {"format_version": FORMAT_VERSION}
    for key, value in recipe.choices().items():
        if isinstance(value, Plugin):
            defaults = {parameter.name: parameter.default for parameter in value.parameters()}
            table[key] = {"name": value.name} | {
                name: _plain(setting)
                for name, setting in value.settings().items()
                if setting is not None or defaults[name] is not None
            }
        elif key == "bounds":
            # JSON has no infinity.
            table[key] = [side if np.isfinite(side) else str(side) for side in value]
        else:
            table[key] = _plain(value)
    return table


def _plain(setting: Any) -> Any:
    if setting is None:
        return "auto"
    if isinstance(setting, tuple):
        return setting[0] if len(setting) == 1 else list(setting)
    if not hasattr(setting, "shape"):
        return setting
    described: dict[str, Any] = {"shape": list(setting.shape)}
    if isinstance(setting, np.ndarray) and setting.nbytes <= _LARGEST_EMBEDDED * (
        1 if setting.itemsize > 1 else 64
    ):
        stream = io.BytesIO()
        np.save(stream, setting, allow_pickle=False)
        packed = zlib.compress(stream.getvalue(), 1)
        if len(packed) <= _LARGEST_EMBEDDED:
            described["npy"] = base64.b64encode(packed).decode()
    return described


def recipe_toml(recipe: Recipe) -> str:
    import tomli_w

    return tomli_w.dumps(recipe_table(recipe))


def preset_names() -> list[str]:
    files = (resources.files("restorer_resources") / "presets").iterdir()
    return sorted(file.name.removesuffix(".toml") for file in files if file.name.endswith(".toml"))


def _preset_table(name: str) -> dict[str, Any]:
    return tomllib.loads(
        (resources.files("restorer_resources") / "presets" / f"{name}.toml").read_text("utf-8")
    )


def preset(name: str) -> Recipe:
    table = _preset_table(name)
    return recipe_from({key: value for key, value in table.items() if key != "description"})


def preset_description(name: str) -> str:
    return str(_preset_table(name)["description"])
