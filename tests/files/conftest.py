import numpy as np
import pytest

from restorer.files import output_suffix, read, write


@pytest.fixture
def recipe():
    """Long, on several lines, not ASCII, and with the marks that formats treat specially."""
    return f"format_version = 1\nnote = \"µ — 試料 <a> & 'b', =c\\\\ {'long ' * 60}\"\n\n[noise]\n"


@pytest.fixture
def rng():
    return np.random.default_rng(0)


@pytest.fixture
def written(tmp_path, recipe):
    """Write a scan's own values, or an array, as a result, and give the path."""

    def run(scan, array=None, role="restored", format=None):
        path = tmp_path / f"out_{role}{output_suffix(scan, role, format)}"
        if array is None:
            array = scan.data.astype(np.promote_types(scan.data.dtype, np.float32))
        write(path, array, scan, role=role, recipe=recipe)
        return path

    return run


@pytest.fixture
def again(written):
    return lambda *args, **options: read(written(*args, **options))
