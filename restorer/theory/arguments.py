"""Checks of what the bounds are given."""

import math
from typing import Any

import numpy as np

from restorer.model.arrays import Array
from restorer.model.errors import InputError
from restorer.model.parameters import Param, Parameter

MOST_ENTRIES = 1 << 27


def number(name: str, value: Any, **limits: Any) -> float:
    """`limits` are those of `Param`."""
    return float(Parameter(name, "float", Param(**limits)).checked(value))


def count(name: str, value: Any, most: float | None = None, least: int = 1) -> int:
    return int(Parameter(name, "int", Param(min=least, max=most)).checked(value))


def groups_of(unknowns: int, group: int) -> int:
    if unknowns % count("group", group):
        raise InputError(f"groups of {group} do not divide {unknowns} unknowns")
    return unknowns // group


class Design:
    """X: a real matrix, or the shape (n, p) of one that is normalised as the corollary assumes."""

    def __init__(self, given: Any) -> None:
        self.matrix: Array | None = None
        if not isinstance(given, tuple):
            self.matrix = _dense(given)
            given = self.matrix.shape
        if len(given) != 2:
            raise InputError(f"the design must be a matrix or its shape (n, p), not {given}")
        self.rows, self.columns = count("n", given[0]), count("p", given[1])

    def compatibility(self) -> float:
        """A lower bound on Υ of (4.1) for every model, which exists where X is injective."""
        if self.matrix is not None and self.rows >= self.columns:
            values = np.linalg.svd(self.matrix, compute_uv=False)
            if values[-1] > 1e-9 * values[0]:
                return float(values[-1]) / math.sqrt(self.rows)
        raise InputError(
            "the thesis has no formula for the compatibility factor Υ, and it can be bounded here "
            "only for a matrix of full column rank. Give compatibility=."
        )


def _dense(given: Any) -> Array:
    if math.prod(getattr(given, "shape", ())) > MOST_ENTRIES:
        raise InputError(
            f"the design has more than {MOST_ENTRIES:,} entries. If it is normalised as the "
            "corollary assumes, give its shape (n, p) instead."
        )
    if hasattr(given, "matvec"):
        wide = given.shape[0] < given.shape[1]
        basis = np.eye(min(given.shape))
        given = (given.T @ basis).T if wide else given @ basis
    matrix = np.asarray(given.toarray() if hasattr(given, "toarray") else given)
    if matrix.dtype.kind not in "biuf" or not np.isfinite(matrix).all() or not matrix.any():
        raise InputError("the design must be a finite, real matrix that is not zero")
    return matrix.astype(float)
