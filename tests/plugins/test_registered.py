"""Every plugin in the registry passes the checks that strangers' plugins are held to."""

import pytest

from restorer import testing
from restorer.model.contracts import KINDS

CASES = [
    pytest.param(plugin, check, id=f"{kind}-{plugin.name}-{name}")
    for kind in KINDS
    for plugin in testing.registered(kind)
    for name, check in testing.checks(kind).items()
]


@pytest.mark.parametrize(("plugin", "check"), CASES)
def test_passes(plugin, check):
    for instance in testing.examples(plugin):
        check(instance)
