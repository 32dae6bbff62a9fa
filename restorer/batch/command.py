"""The command line that does what a recipe says."""

import os
import shlex
from collections.abc import Sequence

from restorer.batch.fingerprints import plugin_files
from restorer.model.bounds import bounds_text
from restorer.model.errors import InputError
from restorer.model.plugin import Plugin
from restorer.model.recipe import Recipe
from restorer.recipes import plugin_from, plugin_text


def command_line(
    recipe: Recipe,
    inputs: Sequence[str | os.PathLike[str]] = ("INPUT",),
    output: str | os.PathLike[str] = "restored",
) -> str:
    """Quoted for a POSIX shell or, on Windows, for PowerShell.

    Raises `InputError` for a recipe that only a file can hold, such as one with an array in it.
    """
    words = ["restorer", "--batch", *map(_path, inputs), "-o", _path(output)]
    for name, value in recipe.choices().items():
        flag = f"--{name.replace('_', '-')}"
        if isinstance(value, bool):
            words += [flag] * value
            continue
        if isinstance(value, Plugin):
            text = _plugin(name, value)
        elif name == "bounds":
            text = bounds_text(value)
        else:
            text = "x".join(f"{n:.17g}" for n in value) if isinstance(value, tuple) else str(value)
        words += [flag, text]
    words += [word for file in plugin_files(recipe) for word in ("--plugin", file)]
    return " ".join(map(_quoted, words))


def _plugin(kind: str, plugin: Plugin) -> str:
    text = plugin_text(plugin)
    if any(hasattr(value, "shape") for value in plugin.settings().values()):
        raise InputError(f"{plugin.name} holds an array. Save the recipe and use --recipe.")
    plugin_from(kind, text)
    return text


def _path(path: str | os.PathLike[str]) -> str:
    text = os.fspath(path)
    return f".{os.sep}{text}" if text.startswith("-") else text


def _quoted(word: str) -> str:
    if os.name != "nt":
        return shlex.quote(word)
    plain = word and all(letter.isalnum() or letter in "-_/\\" for letter in word)
    return word if plain else "'" + "".join(c * (1 + (c in "'‘’‚‛")) for c in word) + "'"
