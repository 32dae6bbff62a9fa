"""Plugins that fail, as users of the window meet them."""

import numpy as np
import pytest
from PyQt6.QtCore import Qt

RAISING = """
from dataclasses import dataclass
import restorer

@dataclass(frozen=True)
class Faulty(restorer.Operator):
    '''Never works.'''
    name = "faulty"
    def bind(self, grid):
        raise {error}

@restorer.hookimpl
def restorer_operators():
    return [Faulty]
"""


@pytest.fixture
def own_registry(monkeypatch):
    monkeypatch.setattr("restorer.registry._shared", None)


@pytest.mark.parametrize("raised", ["ZeroDivisionError('<b>oops')", "SystemExit('<b>oops')"])
def test_a_plugin_that_raises(new_user, noisy_file, tmp_path, own_registry, raised):
    user = new_user(preview=True)
    (tmp_path / "faulty.py").write_text(RAISING.format(error=raised))
    user.open(noisy_file)
    user.command("plugins")
    dialog = user.window.plugin_dialog
    user.click(dialog.load, tmp_path / "faulty.py")
    user.settle()
    assert dialog.help.text() == "Never works." and "faulty.py" in dialog.origin.text()
    user.click(dialog.use)
    user.settle()
    simple = user.window.controls.simple
    assert "oops" in simple.note.text()
    user.click(simple.restore)
    user.settle()
    assert user.said.startswith("The operator faulty failed (faulty.py, line 10)")
    assert (
        "<b>oops" in user.said and user.window.banner.text.textFormat() == Qt.TextFormat.PlainText
    )
    assert not user.session.history.runs

    mended = "return restorer.Stencil.identity(grid.shape, grid.channels)"
    (tmp_path / "faulty.py").write_text(RAISING.replace("raise {error}", mended))
    user.command("reload")
    user.settle()
    assert user.restore().recipe.operator.name == "faulty"


def test_a_plugin_that_cannot_be_loaded(user, tmp_path, own_registry):
    (tmp_path / "broken.py").write_text("def (")
    user.command("plugins")
    dialog = user.window.plugin_dialog
    user.click(dialog.load, tmp_path / "broken.py")
    user.settle()
    assert "broken.py" in dialog.problems.text() and dialog.problems.isVisible()
    shrunk = dialog.shrinkage.traces[1]
    assert dialog.title.text() == "l1" and np.allclose(shrunk.y, np.maximum(shrunk.x - 1, 0))
