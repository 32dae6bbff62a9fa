"""Dense and sparse matrices, read with no axis, colour or x column made of them."""

import os
from typing import Any

import numpy as np

from restorer.files import mat, npy, table_read
from restorer.files.families import family_of
from restorer.files.limits import check_array, check_length
from restorer.files.reading import explained, identified, read, split_part
from restorer.files.requests import Source


def read_matrix(path: str | os.PathLike[str]) -> Any:
    """Read a NumPy array, or a SciPy `csr_array` if the file is sparse.

    It takes Matrix Market (.mtx) and all that `read` takes. Every column of a text file is kept,
    and a MAT variable has the shape that MATLAB shows.
    """
    source = Source(*split_part(path))
    loaders = {
        "npz": npy.load_archive,
        "mat": lambda source: mat.load(source)[1],
        "table": table_read.read_matrix,
    }
    with explained(source.path):
        if source.path.suffix.lower() == ".mtx":
            return _finished(_matrix_market(source))
        if family_of(source.path.name).name in loaders:
            return _finished(loaders[identified(source).name](source))
    return read(path).data


def _finished(matrix: Any) -> Any:
    if isinstance(matrix, np.ndarray):
        return np.ascontiguousarray(npy.dense(matrix), matrix.dtype.newbyteorder("="))
    return npy.checked_sparse(matrix)


def _matrix_market(source: Source) -> Any:
    from scipy.io import mminfo, mmread

    size = source.path.stat().st_size
    entries = mminfo(source.path)[2]
    check_array([max(entries, 1)], np.float64)
    # An entry takes two bytes at least, and a symmetric matrix lists half of them.
    check_length(entries // 2, size)
    return mmread(source.path)
