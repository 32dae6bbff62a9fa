"""Builds the sdist, builds the wheel from that, and uses the wheel away from the checkout."""

import os
import shutil
import subprocess
import sys
import tarfile
import zipfile
from pathlib import Path

import numpy as np
import pytest

ROOT = Path(__file__).resolve().parents[2]
INSTALLED_AS = {
    "restorer": "restorer",
    "plugins": "restorer_plugins",
    "resources": "restorer_resources",
}
BESIDE = ("docs", "packaging", "tests")


def built(kind, source):
    code = f"from setuptools import build_meta; build_meta.build_{kind}('dist')"
    done = subprocess.run([sys.executable, "-c", code], cwd=source, capture_output=True, text=True)
    assert done.returncode == 0, done.stderr
    (archive,) = (source / "dist").iterdir()
    return archive


def files_in(folder):
    found = (path for path in folder.rglob("*") if path.is_file())
    return {path.relative_to(folder).as_posix() for path in found}


@pytest.fixture(scope="module")
def checkout(tmp_path_factory):
    """A copy with no traces of earlier builds, which would make up for a forgotten file."""
    copy = tmp_path_factory.mktemp("checkout")
    for folder in (*INSTALLED_AS, *BESIDE):
        shutil.copytree(ROOT / folder, copy / folder, ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("pyproject.toml", "MANIFEST.in", "README.md", "LICENSE"):
        shutil.copy(ROOT / name, copy)
    return copy


@pytest.fixture(scope="module")
def sdist(checkout):
    with tarfile.open(built("sdist", checkout)) as archive:
        archive.extractall(checkout / "unpacked", filter="data")
    return next((checkout / "unpacked").iterdir())


@pytest.fixture(scope="module")
def wheel(sdist):
    return built("wheel", sdist)


@pytest.mark.parametrize("folder", BESIDE)
def test_the_sdist_holds_every_file(checkout, sdist, folder):
    assert files_in(sdist / folder) == files_in(checkout / folder)


def test_the_wheel_holds_every_module_and_resource_and_nothing_else(checkout, wheel):
    with zipfile.ZipFile(wheel) as archive:
        held = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert held == {
        f"{package}/{name}"
        for folder, package in INSTALLED_AS.items()
        for name in files_in(checkout / folder)
    }


def test_the_wheel_restores_a_file_without_qt(wheel, tmp_path):
    site = tmp_path / "site"
    shutil.unpack_archive(wheel, site, "zip")
    (site / "PyQt6.py").write_text("raise ImportError('libEGL.so.1: cannot open shared object')")
    clean = np.repeat([0.0, 10.0, 4.0], 100)
    np.save(tmp_path / "steps.npy", clean + np.random.default_rng(0).standard_normal(300))

    def python(*words):
        environment = os.environ | {"PYTHONPATH": str(site)}
        options = {"cwd": tmp_path, "env": environment, "capture_output": True, "text": True}
        return subprocess.run([sys.executable, *words], **options)

    assert str(site) in python("-c", "import restorer; print(restorer.__file__)").stdout
    done = python("-m", "restorer", "--batch", "steps.npy", "-o", "out", "--preset", "piecewise")
    assert done.returncode == 0, done.stderr
    assert np.std(np.load(tmp_path / "out" / "steps_restored.npy") - clean) < 0.5
    assert "libegl1" in python("-m", "restorer").stderr
