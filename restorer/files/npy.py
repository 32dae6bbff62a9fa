"""NumPy's npy and npz. Headers are read first, and nothing is unpickled."""

import zipfile
from pathlib import Path
from typing import IO, Any

import numpy as np
from numpy.lib import format as npy_format

from restorer.files.axes import bare_scan
from restorer.files.lazy import pieces, stored
from restorer.files.limits import DEFLATE_RATIO, check_array, check_length
from restorer.files.requests import Output, Source
from restorer.model.errors import InputError
from restorer.model.scan import Scan


def _header(file: IO[bytes], *, lazy: bool) -> tuple[tuple[int, ...], bool, np.dtype[Any]]:
    first = npy_format.read_magic(file) == (1, 0)
    parse = npy_format.read_array_header_1_0 if first else npy_format.read_array_header_2_0
    shape, fortran, dtype = parse(file)
    if dtype.hasobject:
        raise InputError("it holds pickled Python objects, which are never loaded")
    # SciPy names a sparse matrix's layout in a short string.
    check_array(shape, np.uint8 if dtype.kind in "SU" and not shape else dtype, lazy=lazy)
    return shape, fortran, dtype


def read(source: Source) -> Scan:
    with source.path.open("rb") as file:
        shape, fortran, dtype = _header(file, lazy=source.lazy)
        offset = file.tell()
    data = stored(source.path, offset, shape[::-1] if fortran else shape, dtype)
    return bare_scan(data.arranged(range(len(shape))[::-1]) if fortran else data)


def load_archive(source: Source) -> Any:
    """The array, or the SciPy sparse matrix, in an npz file."""
    if not zipfile.is_zipfile(source.path):
        raise InputError("it is truncated: the list of its arrays, at its end, is missing")
    with zipfile.ZipFile(source.path) as archive:
        members = {n.removesuffix(".npy"): n for n in archive.namelist() if n.endswith(".npy")}
        sparse = {"format", "shape", "data"} <= members.keys()
        wanted = list(members.values() if sparse else [source.choose(members, [*members], "array")])
        for name in wanted:
            with archive.open(name) as file:
                shape, _, dtype = _header(file, lazy=False)
            size = int(np.prod(shape)) * dtype.itemsize
            check_length(size // DEFLATE_RATIO, source.path.stat().st_size)
        if sparse:
            from scipy.sparse import load_npz

            return load_npz(source.path)
        with archive.open(wanted[0]) as file:
            return npy_format.read_array(file, allow_pickle=False)


def read_archive(source: Source) -> Scan:
    return bare_scan(dense(load_archive(source)))


def dense(matrix: Any) -> Any:
    check_array(matrix.shape, matrix.dtype)
    if isinstance(matrix, np.ndarray):
        return matrix
    return checked_sparse(matrix).toarray()


def checked_sparse(matrix: Any) -> Any:
    """A sparse matrix by rows. SciPy's loops trust the indices, so they are checked first."""
    from scipy.sparse import csr_array

    check_array([max(matrix.shape)], np.int64)
    if hasattr(matrix, "check_format"):
        matrix.check_format(full_check=True)
    return csr_array(matrix)


def write(file: Path, output: Output) -> None:
    dtype = output.array.dtype.newbyteorder("=")
    shape = tuple(map(int, output.array.shape))
    header = {"descr": npy_format.dtype_to_descr(dtype), "fortran_order": False, "shape": shape}
    with file.open("wb") as stream:
        npy_format.write_array_header_1_0(stream, header)
        stream.writelines(piece.data for piece in pieces(output.array, dtype))
