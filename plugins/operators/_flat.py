"""What the operators that act on a flattened unknown have in common."""

import math
from abc import abstractmethod

import numpy as np

import restorer

SHAPE = restorer.Param(min=1.0, help="The shape of what is restored, as in 160x160.")
_MOST_UNKNOWNS = 1 << 31


class FlatMap(restorer.LinearMap):
    """One matrix, applied to each channel as a vector. `order` is NumPy's: "C" is row by row."""

    def __init__(self, shape: tuple[int, ...], data: restorer.Grid, order: str = "C") -> None:
        super().__init__(shape, data.channels)
        self.output_shape = (data.channels, *data.shape)
        self._by_columns = order == "F"

    @abstractmethod
    def times(self, vectors: restorer.Array) -> restorer.Array:
        """The matrix times each row of `vectors`."""

    @abstractmethod
    def transposed_times(self, vectors: restorer.Array) -> restorer.Array:
        """The conjugate transpose times each row of `vectors`."""

    def forward(self, x: restorer.Array) -> restorer.Array:
        return self._shaped(self.times(self._flat(x)), self.output_shape)

    def adjoint(self, y: restorer.Array) -> restorer.Array:
        product = np.real(self.transposed_times(self._flat(y)))
        return self._shaped(product, (self.channels, *self.shape))

    def _flat(self, array: restorer.Array) -> restorer.Array:
        single = np.complex64 if np.iscomplexobj(array) else np.float32
        flat = array.reshape(self.channels, -1, order="F" if self._by_columns else "C")
        return np.ascontiguousarray(flat, single)

    def _shaped(self, vectors: restorer.Array, shape: tuple[int, ...]) -> restorer.Array:
        return vectors.reshape(shape, order="F" if self._by_columns else "C")


def whole_shape(given: restorer.Numbers, owner: str) -> tuple[int, ...]:
    if len(given) > 3 or not all(float(length).is_integer() for length in given):
        raise restorer.InputError(f"{owner}: shape must be one to three whole numbers, as in 64x64")
    if math.prod(given) > _MOST_UNKNOWNS:
        raise restorer.InputError(f"{owner}: shape may hold at most {_MOST_UNKNOWNS:,} values")
    return tuple(int(length) for length in given)
