import os
import subprocess
import sys
import tomllib

import numpy as np
import pytest

import restorer
from restorer.batch import command_line
from restorer.cli import main
from restorer.recipes import recipe_from
from restorer.registry import registry

DATA = np.linspace(5, 9, 40)


def shrunk_by(penalty="mine"):
    """With w = k·r on the values themselves, the minimiser is the data less k."""
    result = restorer.restore(
        DATA,
        noise="gaussian:sigma=1",
        analysis="identity",
        penalty=penalty,
        weight=1,
        sampler="proximal-descent",
    )
    return pytest.approx(np.mean(DATA - result.estimate), abs=2e-3)


def install(home, package, source):
    """Lays a distribution out as pip would."""
    (home / f"{package}.py").write_text(source)
    info = home / f"{package}-1.0.dist-info"
    info.mkdir()
    (info / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {package}\nVersion: 1.0\n")
    (info / "entry_points.txt").write_text(f"[restorer]\n{package} = {package}\n")


def edit_unnoticeably(path, old, new):
    """Keeps the file's size and date, which is all that bytecode caches look at."""
    before = path.stat()
    path.write_text(path.read_text().replace(old, new))
    os.utime(path, ns=(before.st_atime_ns, before.st_mtime_ns))


@pytest.mark.parametrize("way", ["file", "folder", "package", "helper"])
def test_a_plugin_is_found_and_an_edit_takes_effect(home, penalty_source, monkeypatch, way):
    monkeypatch.setattr(sys, "dont_write_bytecode", False)
    source = penalty_source(formula="K * r", top="K = 1.0")
    path = edited = home / ("folder/mine.py" if way == "folder" else "mine.py")
    if way == "helper":
        source = penalty_source(formula="helper.K * r", top="import helper")
        (edited := home / "helper.py").write_text("K = 1.0\n")
    if way == "package":
        install(home, "mine", source)
    path.write_text(source)
    if way in ("file", "helper"):
        registry().add_file(path)
    assert registry().entries("penalty")["mine"].origin == (
        "mine" if way == "package" else str(path)
    )
    assert shrunk_by() == 1
    edit_unnoticeably(edited, "K = 1.0", "K = 2.0")
    registry().reload()
    assert shrunk_by() == 2
    assert registry().problems == []


SLOPE = 1.0


def test_a_constant_that_is_changed_between_runs_takes_effect(monkeypatch):
    class Steep(restorer.Penalty):
        name = "steep"

        def value(self, r):
            return SLOPE * r

    assert shrunk_by(Steep()) == 1
    monkeypatch.setitem(globals(), "SLOPE", 3.0)
    assert shrunk_by(Steep()) == 3


def test_a_file_that_breaks_is_dropped_and_comes_back_when_mended(home, penalty_source):
    path = home / "mine.py"
    path.write_text(penalty_source())
    registry().add_file(path)
    path.write_text("def broken(:\n")
    registry().reload()
    with pytest.raises(restorer.InputError, match=r"(?s)no penalty named 'mine'.*line 1"):
        shrunk_by()
    path.write_text(penalty_source())
    registry().reload()
    assert shrunk_by() == 1 and not registry().problems


@pytest.mark.parametrize(
    ("old", "new", "told"),
    [
        ("import math", "import no_such_module", "no_such_module' (BAD, line 1)"),
        ("import math", "raise SystemExit(3)", "SystemExit"),
        ("import math", "RESTORER_API = 99", "version 99"),
        ("'bad'", "'L1'", "already taken, by built-in"),
        ("'bad'", "'two words'", "give it a name"),
        ("def value", "def valeu", "must define value"),
        ("@restorer.hookimpl", "", "no hook"),
        ("restorer_penalties", "restorer_penalty", "the hooks are"),
        ("restorer_penalties", "restorer_noises", "subclasses of restorer.Noise"),
        ("[Mine]", "Mine", "must return a list"),
        ("[Mine]", "[1 / 0]", "ZeroDivisionError"),
        ("'bad'", "'bad'\n    k: 'Annotated[float, restorer.Param()]' = 1.0", "@dataclass"),
    ],
)
def test_a_faulty_plugin_is_reported_and_the_rest_load(home, penalty_source, old, new, told):
    bad = home / "folder" / "bad.py"
    bad.write_text(penalty_source("bad").replace(old, new))
    (home / "folder" / "good.py").write_text(penalty_source("good"))
    [problem] = registry().problems
    assert str(bad) in problem and told.replace("BAD", str(bad)) in problem
    penalties = registry().entries("penalty")
    assert "good" in penalties and "bad" not in penalties and penalties["l1"].origin == "built-in"


def test_a_broken_package_does_not_hide_the_next(home, penalty_source, capsys):
    install(home, "aaa", "1 / 0\n")
    install(home, "zzz", penalty_source("last"))
    assert main(["--list-plugins"]) == 0
    listed, warned = capsys.readouterr()
    assert "last  [zzz]" in listed and "mu=auto" in listed and "prox |" in listed
    assert "aaa was skipped: ZeroDivisionError" in warned


def test_the_command_goes_on_without_a_broken_file_unless_it_is_needed(home, capsys):
    (home / "broken.py").write_text("import no_such_module\n")
    np.save("data.npy", DATA)
    call = ["--batch", "data.npy", "-o", "out", "--plugin", "broken.py", "--steps", "8"]
    assert main([*call, "--penalty", "l1"]) == 0
    assert "broken.py was skipped" in capsys.readouterr().err
    assert main([*call, "--penalty", "broken"]) == 2
    assert main(["--list-plugins", "--plugin", "absent.py"]) == 2


def test_a_new_package_passes_its_own_tests(home):
    assert main(["--new-plugin", "my-prior"]) == 0
    folder = home / "my-prior"
    project = tomllib.loads((folder / "pyproject.toml").read_text())["project"]
    module = project["entry-points"]["restorer"]["my-prior"]
    registry().add_file(folder / f"{module}.py")
    assert "my-prior" in registry().entries("penalty")
    tests = subprocess.run([sys.executable, "-m", "pytest"], cwd=folder, capture_output=True)
    assert b"2 passed" in tests.stdout, tests.stdout.decode()


@pytest.mark.parametrize("name", ["l1", "../up", "3d", "a b", "plugins", "used"])
def test_a_new_package_overwrites_nothing(home, name):
    (home / "used").mkdir()
    (home / "used" / "README.md").write_text("mine")
    before = sorted(home.rglob("*"))
    assert main(["--new-plugin", name]) == 2
    assert sorted(home.rglob("*")) == before


def test_a_file_is_followed_whatever_the_spelling_of_its_plugins_name(home, penalty_source, capsys):
    plugin = home / "mine.py"
    plugin.write_text(penalty_source("My_Penalty"))
    np.save("a.npy", np.random.default_rng(0).random(40))
    call = ["--batch", "a.npy", "-o", "out", "--plugin", "mine.py", "--penalty", "my-penalty"]
    call += ["--weight", "1", "--steps", "10"]
    assert main(call) == 0
    assert str(plugin) in command_line(recipe_from({"penalty": "my-penalty"}))
    plugin.write_text(penalty_source("My_Penalty", "2 * r"))
    assert main(call) == 1
    assert "another input or recipe" in capsys.readouterr().err
