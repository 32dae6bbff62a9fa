"""Runs `restorer.testing` on a file, a package or a name, and tells what it finds."""

import textwrap
from collections.abc import Callable
from contextlib import suppress
from functools import partial
from pathlib import Path

from restorer import testing
from restorer.model.contracts import KINDS
from restorer.model.errors import InputError, PluginError
from restorer.model.faults import cause
from restorer.model.plugin import Plugin
from restorer.recipes import plugin_from, plugin_text
from restorer.registry import BUILT_IN, Registry, key_of, registry

Subject = Plugin | type[Plugin]


def check_plugins(wanted: str, say: Callable[[str], object] = print) -> bool:
    """`wanted` is a `.py` file, an installed package, or `name[:key=value,...]`."""
    path = Path(wanted).expanduser()
    is_file = path.is_file() or (path.suffix == ".py" and "=" not in wanted)
    subjects, problems = _in_file(path) if is_file else _named(wanted)
    for problem in problems:
        say(f"FAILED  {problem}")
    failures = len(problems) + sum(_failures(subject, say) for subject in subjects)
    say(f"{failures} failed." if failures else "All checks passed.")
    return not failures


def _in_file(path: Path) -> tuple[list[Subject], list[str]]:
    # Apart from the others, since the file may be installed as well.
    alone = Registry()
    with suppress(PluginError):
        alone.add_file(path)
    plugins = alone.offered_by(str(path.resolve()))
    clashes = [
        f"the {plugin.kind} name {plugin.name!r} is already taken, by a built-in"
        for plugin in plugins
        if (entry := registry().entry(plugin.kind, plugin.name)) and entry.origin == BUILT_IN
    ]
    return list(plugins), alone.problems + clashes


def _named(wanted: str) -> tuple[list[Subject], list[str]]:
    name, _, settings = wanted.partition(":")
    found = registry()
    subjects: list[Subject] = [
        plugin_from(kind, wanted) if settings else found.find(kind, name)
        for kind in KINDS
        if found.entry(kind, name)
    ]
    # A plugin that could not be loaded has no name but its file's or its package's.
    problems = [text for text in found.problems if key_of(name) in key_of(text.split(" was ")[0])]
    if subjects:
        return subjects, []
    if not (found.offered_by(wanted) or problems):
        raise InputError(f"there is no plugin, package or file named {wanted!r}")
    return list(found.offered_by(wanted)), problems


def _failures(subject: Subject, say: Callable[[str], object]) -> int:
    instances: list[Plugin] = []
    if finding := _finding(lambda: instances.extend(testing.examples(subject))):
        say(f"{subject.kind} {subject.name}\n  FAILED  {finding}")
        return 1
    failures = 0
    for instance in instances:
        say(f"{instance.kind} {plugin_text(instance)}")
        for name, check in testing.checks(instance.kind).items():
            finding = _finding(partial(check, instance))
            say(
                f"  FAILED  {name}\n{textwrap.indent(finding, ' ' * 10)}"
                if finding
                else f"  ok      {name}"
            )
            failures += bool(finding)
    return failures


def _finding(check: Callable[[], None]) -> str | None:
    try:
        check()
    except testing.CheckError as error:
        return error.finding
    except Exception as error:
        return cause(error)
    return None
