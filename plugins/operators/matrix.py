"""X is any matrix, with a row for each datum and a column for each unknown."""

import math
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Annotated, Any, Literal, Self

import numpy as np

import restorer

from ._flat import SHAPE, FlatMap, whole_shape

# Up to this many rows or columns, the exact norm costs less than estimating it.
_EXACT_NORM = 400


@dataclass(frozen=True)
class Matrix(restorer.Operator):
    """Any linear measurement, given as a dense or sparse matrix with a row for each datum.

    In Python, an array, a SciPy sparse matrix or a SciPy LinearOperator can stand for the file.
    """

    name = "matrix"
    file: Annotated[
        restorer.Source, restorer.Param(help="The matrix: npy, npz, mtx, MAT or a text table.")
    ]
    shape: Annotated[restorer.Numbers | None, SHAPE] = None
    order: Annotated[
        Literal["rows", "columns"],
        restorer.Param(help="How a picture is flattened: by rows, or by columns as in MATLAB."),
    ] = "rows"

    @classmethod
    def examples(cls) -> "list[Matrix]":
        random = np.random.default_rng(0)
        return [cls(random.normal(size=(25, 37))), cls(random.random((90, 180)), order="columns")]

    def bind(self, grid: restorer.Grid) -> restorer.LinearMap:
        rows, columns = self._matrix.shape
        count = math.prod(grid.shape)
        if count != rows:
            hint = ". Is it transposed?" if count == columns else ""
            raise restorer.InputError(
                f"{self._label} has {rows} rows, but there are {count} data{hint}"
            )
        shape = self._unknown(grid.shape if rows == columns else (columns,))
        return _Product(self._matrix, shape, grid, "F" if self.order == "columns" else "C")

    def fitted(self, data: restorer.Array, grid: restorer.Grid) -> Self:
        if self._matrix.dtype.kind == "c" and not np.iscomplexobj(data):
            raise restorer.InputError(f"{self._label} is complex, but the data are real")
        return self

    def simulate(
        self, clean: restorer.Array, grid: restorer.Grid
    ) -> tuple[restorer.Array, restorer.Operator]:
        restoring = self.replace(shape=grid.shape)
        data = restorer.Grid((self._matrix.shape[0],), grid.channels)
        return restoring.bind(data).forward(clean), restoring

    def remarks(self, grid: restorer.Grid) -> list[str]:
        from_matlab = isinstance(self.file, str) and ".mat" in Path(self.file).suffix.lower()
        if from_matlab and self.order == "rows" and len(self.bind(grid).shape) > 1:
            return ["The matrix acts on the picture row by row. For MATLAB's x(:), order=columns."]
        return []

    def _unknown(self, default: tuple[int, ...]) -> tuple[int, ...]:
        shape = default if self.shape is None else whole_shape(self.shape, self.name)
        if math.prod(shape) != self._matrix.shape[1]:
            raise restorer.InputError(
                f"{self._label} has {self._matrix.shape[1]} columns, "
                f"but a picture of shape {shape} has {math.prod(shape)} values"
            )
        return shape

    @property
    def _label(self) -> str:
        return self.file if isinstance(self.file, str) else "the matrix"

    @cached_property
    def _matrix(self) -> Any:
        """In single precision, or a LinearOperator."""
        from scipy import sparse

        given: Any = restorer.read_matrix(self.file) if isinstance(self.file, str) else self.file
        if len(given.shape) != 2 or 0 in given.shape:
            raise restorer.InputError(
                f"{self._label} must have rows and columns, not the shape {given.shape}"
            )
        if hasattr(given, "matvec"):
            return _with_transpose(given)
        matrix = sparse.csr_array(given) if sparse.issparse(given) else np.asarray(given)
        if matrix.dtype.kind not in "biufc":
            raise restorer.InputError(f"{self._label} must hold numbers, not {matrix.dtype}")
        with np.errstate(over="ignore"):
            single = np.complex64 if matrix.dtype.kind == "c" else np.float32
            matrix = matrix.astype(single, copy=False)
        entries: Any = matrix.data if sparse.issparse(matrix) else matrix
        if not np.isfinite(entries).all():
            raise restorer.InputError(f"{self._label} has entries that are NaN or above 3e38")
        if not entries.any():
            raise restorer.InputError(f"{self._label} is zero everywhere")
        return matrix


def _with_transpose(given: Any) -> Any:
    from scipy.sparse.linalg import aslinearoperator

    operator = aslinearoperator(given)
    try:
        operator.rmatvec(np.zeros(operator.shape[0], np.float32))
    except NotImplementedError:
        raise restorer.InputError("the LinearOperator needs rmatvec, its transpose") from None
    return operator


class _Product(FlatMap):
    def __init__(
        self, matrix: Any, shape: tuple[int, ...], data: restorer.Grid, order: str
    ) -> None:
        super().__init__(shape, data, order)
        self._matrix = matrix
        if hasattr(matrix, "matvec"):
            self._transposed = matrix.H
            return
        real = matrix.dtype.kind != "c"
        self._transposed = matrix.T if real else matrix.T.conj()
        self.nonnegative = real and bool(matrix.min() >= 0)
        if real and isinstance(matrix, np.ndarray) and min(matrix.shape) <= _EXACT_NORM:
            wide = (matrix if len(matrix) <= matrix.shape[1] else matrix.T).astype(np.float64)
            self.norm = math.sqrt(np.linalg.eigvalsh(wide @ wide.T)[-1]) * (1 + 1e-5)

    def times(self, vectors: restorer.Array) -> restorer.Array:
        return np.array([self._matrix @ vector for vector in vectors])

    def transposed_times(self, vectors: restorer.Array) -> restorer.Array:
        return np.array([self._transposed @ vector for vector in vectors])


@restorer.hookimpl
def restorer_operators() -> list[type[restorer.Operator]]:
    return [Matrix]
