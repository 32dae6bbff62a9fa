"""W(u) = the sum of the singular values of u. Channels are stacked, so they share row patterns."""

from dataclasses import dataclass

import numpy as np

import restorer

# At most this many rows and columns are looked at for the noise level.
_SAMPLED = 200


@dataclass(frozen=True)
class Nuclear(restorer.Penalty):
    """For a table of low rank, such as spectra that mix a few components."""

    name = "nuclear"
    separable = False
    usual_analysis = "identity"

    def noise_level(self, data: restorer.Array) -> float | None:
        """What is left beside the components that stand out (Gavish and Donoho, "The optimal hard
        threshold for singular values is 4/√3"). Holes are filled from those, in turn."""
        if data.ndim != 3 or min(data.shape[1:]) < 8:
            return None
        matrix = data[0, :: len(data[0]) // _SAMPLED + 1, :: data.shape[2] // _SAMPLED + 1]
        known = ~np.isnan(matrix)
        aspect = min(matrix.shape) / max(matrix.shape)
        threshold = np.polyval([0.56, -0.95, 1.82, 1.43], aspect)
        fit = np.zeros(matrix.shape)
        for _ in range(1 if known.all() else 40):
            left, values, right = np.linalg.svd(np.where(known, matrix, fit), full_matrices=False)
            # The filled holes hold no noise, which would let the rank creep up with every turn.
            found = int(np.sum(values > threshold * np.median(values) / np.sqrt(known.mean())))
            rank = max(found, 1)
            fit = (left[:, :rank] * values[:rank]) @ right[:rank]
        freedom = known.sum() - rank * (sum(matrix.shape) - rank)
        return float(np.sqrt(np.nansum((matrix - fit) ** 2) / freedom)) if freedom > 0 else None

    def refusal(self, grid: restorer.Grid, transform: restorer.Transform) -> str | None:
        if grid.ndim != 2:
            return f"it needs a 2-D unknown, and this one is {grid.ndim}-D"
        if transform.linear.output_shape[1:] != grid.shape or len(transform.members) > 1:
            return "this analysis does not give one matrix. Use the analysis identity."
        return None

    def value(self, r: restorer.Array) -> float:
        size, gram = _gram(_lying(r))
        return size * float(np.sqrt(np.linalg.eigvalsh(gram).clip(0)).sum())

    def prox(self, r: restorer.Array, step: float) -> restorer.Array:
        """From the eigenvectors of the smaller Gram matrix, which is quicker than an SVD, and
        exact to a part in 1e8 of the largest value."""
        if not np.isfinite(r).all():
            # A run that has diverged is the driver's to report.
            return r
        matrix = _lying(r)
        size, gram = _gram(matrix)
        squares, vectors = np.linalg.eigh(gram)
        values = size * np.sqrt(squares.clip(0))
        values, vectors = values[values > step], vectors[:, values > step]
        kept = ((vectors * (1 - step / values)) @ vectors.T) @ matrix
        return np.reshape(kept if matrix.shape[1] == r.shape[-1] else kept.T, r.shape)


def _lying(r: restorer.Array) -> restorer.Array:
    """As a matrix that is no taller than wide."""
    matrix = r.reshape(-1, r.shape[-1])
    return matrix.T if len(matrix) > r.shape[-1] else matrix


def _gram(matrix: restorer.Array) -> tuple[float, restorer.Array]:
    """The largest entry, and the products of the rows in units of it."""
    size = float(np.abs(matrix).max()) or 1.0
    scaled = np.divide(matrix, size, dtype=float)
    return size, scaled @ scaled.T


@restorer.hookimpl
def restorer_penalties() -> list[type[restorer.Penalty]]:
    return [Nuclear]
