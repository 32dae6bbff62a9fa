import sys

import pytest

import restorer.registry


@pytest.fixture
def home(tmp_path, monkeypatch):
    """An empty working folder, with a plugin folder in it and a registry yet to be filled."""
    (tmp_path / "folder").mkdir()
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("RESTORER_PLUGINS", str(tmp_path / "folder"))
    monkeypatch.setattr(restorer.registry, "_shared", None)
    monkeypatch.syspath_prepend(tmp_path)
    yield tmp_path
    for name, module in list(sys.modules.items()):
        if str(getattr(module, "__file__", None)).startswith(str(tmp_path)):
            del sys.modules[name]


@pytest.fixture
def penalty_source():
    def source(name="mine", formula="r", top="", more=""):
        return (
            f"import math\nimport restorer\n{top}\n"
            "class Mine(restorer.Penalty):\n"
            f"    name = {name!r}\n"
            "    def value(self, r):\n"
            f"        return {formula}\n{more}\n"
            "@restorer.hookimpl\n"
            "def restorer_penalties():\n"
            "    return [Mine]\n"
        )

    return source
