"""What the checks are run on, and how they fail."""

from restorer.model.plugin import Plugin, at_level
from restorer.recipes import plugin_text
from restorer.registry import registry

# Operators and analyses are tried on pictures of these shapes, and on the second in colour.
SHAPES = ((37,), (12, 15), (5, 8, 9))
# The level that automatic parameters are set from. A noise is tried on values near 1.
_LEVELS = {"noise": 0.05}


class CheckError(AssertionError):
    """A plugin breaks its contract."""

    def __init__(self, plugin: Plugin | type[Plugin], finding: str) -> None:
        shown = plugin_text(plugin) if isinstance(plugin, Plugin) else plugin.name
        super().__init__(f"{shown}: {finding}")
        self.finding = finding


def registered(kind: str) -> list[type[Plugin]]:
    return [entry.plugin for entry in registry().entries(kind).values()]


def examples(plugin: Plugin | type[Plugin]) -> list[Plugin]:
    """An instance, or what a class's `examples` gives, with automatic parameters filled in."""
    instances = [plugin] if isinstance(plugin, Plugin) else plugin.examples()
    if not instances:
        raise CheckError(
            plugin,
            "it has a required parameter, so give it a classmethod `examples` that returns a "
            "list of instances to check",
        )
    return [at_level(instance, _LEVELS.get(plugin.kind, 1.0)) for instance in instances]
