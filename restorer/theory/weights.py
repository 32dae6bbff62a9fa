"""Weights under which Chapter 4's oracle inequalities hold, for y = Xx + noise.

Each weight is τ times a bound, true with a stated probability, on the dual norm of Xᵀ·noise/σ².
The corollaries assume that X has a certain size. Given the matrix, the rules use its own.

Chapter 4 minimises ‖Xx − y‖²/2n + λₙJ(x) at the temperature βₙ. Here the weight is nλₙ/σ², and the
temperature is nβₙ/σ² = 1/p, which is the order that Remark 4.3.2 asks for.
"""

import math
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from restorer.model.arrays import Array
from restorer.model.errors import InputError
from restorer.model.grid import Grid
from restorer.recipes import plugin_from

from .arguments import MOST_ENTRIES, Design, count, groups_of, number

# c₁ and c₂ of Proposition 4.4.2.
Constants = tuple[float, float]


@dataclass(frozen=True)
class Rule:
    """A corollary's estimator. Run it with `restore(y, operator=X, **rule.choices)`."""

    corollary: str
    weight: float
    # That the weight is large enough, and so that `remainder` holds.
    probability: float
    # Whether that needs Gaussian noise, rather than any sub-Gaussian noise.
    needs_gaussian: bool
    sigma: float
    tau: float
    analysis: Any
    penalty: str
    design: Design = field(repr=False)
    # ‖P_T‖² from ℓ2 to the penalty, for each unit of a model's size; None where it is just 1.
    _complexity: float | None = field(default=1.0, repr=False)
    _dual_norm: float | None = field(default=1.0, repr=False)

    @property
    def temperature(self) -> float:
        return 1 / self.design.columns

    @property
    def thesis_weight(self) -> float:
        """λₙ."""
        return self.weight * self.sigma**2 / self.design.rows

    @property
    def choices(self) -> dict[str, Any]:
        return {
            "noise": f"gaussian:sigma={self.sigma!r}",
            "analysis": self.analysis,
            "penalty": self.penalty,
            "weight": self.weight,
            "temperature": self.temperature,
        }

    def remainder(
        self,
        size: int,
        compatibility: float | None = None,
        *,
        temperature: float | None = None,
        dual_norm: float | None = None,
    ) -> float:
        """By how much ‖X(estimate − truth)‖²/n can exceed that of any x of this size.

        `size` counts x's non-zero groups, or is its rank. `compatibility` is Υ of (4.1), and
        `dual_norm` is J°(e) of (4.2), which is 1 except for a redundant analysis. For the
        minimiser, give `temperature=0`.
        """
        design, size = self.design, count("size", size, least=0)
        dual_norm = self._dual_norm if dual_norm is None else number("dual_norm", dual_norm, min=0)
        if dual_norm is None:
            raise InputError("for this analysis J°(e) depends on x itself. Give dual_norm=.")
        if compatibility is None:
            compatibility = design.compatibility()
        factor = (dual_norm + 1 / self.tau) / number("compatibility", compatibility, above=0)
        model = 1.0 if self._complexity is None else self._complexity * size
        heat = number(
            "temperature", self.temperature if temperature is None else temperature, min=0
        )
        # The corollaries print pβ, but they double (4.2), whose loss carries a half.
        spread = 2 * design.columns * heat * self.sigma**2 / design.rows
        return (self.thesis_weight * factor) ** 2 * model + spread


def lasso(design: Any, sigma: float, *, tau: float = 1.1, confidence: float = 0.95) -> Rule:
    """Corollary 4.4.5. A shape stands for a matrix whose columns have norm at most √n."""
    x = Design(design)
    gain = math.sqrt(x.rows) if x.matrix is None else np.linalg.norm(x.matrix, axis=0).max()
    bound = gain * _union(math.log(2 * x.columns) + math.log(2), confidence)
    return _rule("4.4.5", bound, x, sigma, tau, confidence, False, "identity", "l1")


def group_lasso(
    design: Any,
    sigma: float,
    group: int,
    *,
    tau: float = 1.1,
    confidence: float = 0.95,
    constants: Constants | None = None,
) -> Rule:
    """Corollary 4.4.6. A shape stands for a matrix whose groups of columns have norm at most √n.

    Noise that is only sub-Gaussian needs `constants`, c₁ and c₂, which the thesis does not give.
    """
    x = Design(design)
    groups = groups_of(x.columns, group)
    gain = math.sqrt(x.rows)
    if x.matrix is not None:
        gain = _largest_norm(x.matrix.T.reshape(groups, group, x.rows))
    bound = gain * _groups_bound(group, groups, confidence, constants)
    analysis = f"identity:group={group}"
    return _rule("4.4.6", bound, x, sigma, tau, confidence, constants is None, analysis, "l1")


def analysis_lasso(
    design: Any,
    sigma: float,
    analysis: Any,
    shape: tuple[int, ...] | None = None,
    *,
    tau: float = 1.1,
    confidence: float = 0.95,
    constants: Constants | None = None,
) -> Rule:
    """Corollary 4.4.8, for an analysis that is a frame, of an unknown of this shape.

    The corollary measures X on the frame itself. Its proof needs the dual frame, which is used
    here; the two agree where DᵀD = I.
    """
    x = Design(design)
    if x.matrix is None:
        raise InputError("this rule needs the matrix itself, not its shape")
    blocks = _blocks_of(analysis, _shape_of(x, shape or (x.columns,)))
    frame = blocks.reshape(-1, x.columns)
    gram = frame.T @ frame
    lower, upper = np.linalg.eigvalsh(gram)[[0, -1]]
    if lower < 1e-9 * upper:
        raise InputError(
            "this analysis is no frame: it is blind to some pictures, as differences are to a "
            "constant, so Corollary 4.4.8 does not apply"
        )
    # R is all of X that a norm can see.
    seen = np.linalg.solve(gram, np.transpose(np.linalg.qr(x.matrix, mode="r")))
    groups, group, _ = blocks.shape
    bound = _largest_norm(blocks @ seen) * _groups_bound(group, groups, confidence, constants)
    basis = np.count_nonzero(frame.any(axis=1)) == x.columns and upper - lower < 1e-5 * upper
    head = "4.4.8", bound, x, sigma, tau, confidence, constants is None
    return _rule(*head, analysis, "l1", float(upper), 1.0 if basis else None)


def anti_sparsity(design: Any, sigma: float, *, tau: float = 1.1, confidence: float = 0.95) -> Rule:
    """Corollary 4.4.9, for `linf`. A shape stands for a matrix with no entry above 1/p."""
    x = Design(design)
    gain = math.sqrt(x.rows)
    if x.matrix is not None:
        # Two bounds on the largest ‖Xv‖ over the corners v of the cube.
        by_entries = np.linalg.norm(np.abs(x.matrix).sum(axis=1))
        gain = float(min(by_entries, np.linalg.norm(x.matrix, 2) * math.sqrt(x.columns)))
    bound = gain * _union((x.columns + 1) * math.log(2), confidence)
    return _rule("4.4.9", bound, x, sigma, tau, confidence, False, "identity", "linf", None)


def nuclear_norm(
    design: Any,
    sigma: float,
    shape: tuple[int, int],
    *,
    tau: float = 1.1,
    confidence: float = 0.95,
    constants: Constants | None = None,
) -> Rule:
    """Corollary 4.4.10, for an unknown of this shape. A design's shape stands for v(X) ≤ n."""
    x = Design(design)
    if len(_shape_of(x, shape)) != 2:
        raise InputError(f"the nuclear norm is of a matrix, not of the shape {shape}")
    gain = math.sqrt(x.rows)
    if x.matrix is not None:
        patterns = x.matrix.reshape(-1, *shape)
        stacks = patterns.reshape(-1, shape[1]), patterns.swapaxes(1, 2).reshape(-1, shape[0])
        gain = max(float(np.linalg.norm(stack, 2)) for stack in stacks)
    width = math.sqrt(2 * math.log(sum(shape)))
    if constants is None:
        bound = gain * (width + _union(0.0, confidence))
    else:
        bound = gain * width * _chaining(confidence, constants)
    head = "4.4.10", bound, x, sigma, tau, confidence, constants is None
    return _rule(*head, "identity", "nuclear", 2.0)


def _rule(
    corollary: str,
    bound: float,
    design: Design,
    sigma: float,
    tau: float,
    confidence: float,
    needs_gaussian: bool,
    *rest: Any,
) -> Rule:
    """`bound` is on the dual norm of Xᵀ·noise, for σ = 1."""
    sigma, tau = number("sigma", sigma, above=0), number("tau", tau, above=1)
    analysis, penalty, *model = rest
    head = corollary, float(tau * bound / sigma), confidence, needs_gaussian, sigma, tau
    return Rule(*head, analysis, penalty, design, *model)


def _risk(confidence: float) -> float:
    return 1 - number("confidence", confidence, above=0, max=1 - 1e-15)


def _union(log_count: float, confidence: float) -> float:
    """The t at which so many tails exp(−t²/2) add up to the risk. It fixes the thesis's δ."""
    return math.sqrt(2 * (log_count - math.log(_risk(confidence))))


def _chaining(confidence: float, constants: Constants) -> float:
    first = number("c₁", constants[0], above=0)
    second = number("c₂", constants[1], above=_risk(confidence))
    return first * _union(math.log(second), confidence)


def _groups_bound(group: int, groups: int, confidence: float, constants: Constants | None) -> float:
    if constants is None:
        return math.sqrt(group) + _union(math.log(groups), confidence)
    width = 3 * (math.sqrt(group) + math.sqrt(2 * math.log(groups)))
    return width * _chaining(confidence, constants)


def _largest_norm(blocks: Array) -> float:
    return float(np.linalg.norm(blocks, 2, axis=(1, 2)).max())


def _shape_of(design: Design, shape: tuple[int, ...]) -> tuple[int, ...]:
    lengths = tuple(count("shape", length) for length in shape)
    if math.prod(lengths) != design.columns:
        raise InputError(f"the design has {design.columns} columns, which is not the shape {shape}")
    return lengths


def _blocks_of(analysis: Any, shape: tuple[int, ...]) -> Array:
    """D written out as `(groups, members, unknowns)`, with short groups filled up by zeros."""
    plugin: Any = plugin_from("analysis", analysis)
    if plugin.brings_penalty:
        raise InputError(f"the analysis {plugin.name} has its own penalty, which is not l1")
    transform, size = plugin.bind(Grid(shape, noise_level=1.0)), math.prod(shape)
    if size * math.prod(transform.linear.output_shape) > MOST_ENTRIES:
        raise InputError(f"this rule writes D out, which may have at most {MOST_ENTRIES:,} entries")
    columns = [transform.linear.forward(unit.reshape(1, *shape)) for unit in np.eye(size)]
    matrix = np.stack(columns, axis=-1).reshape(len(columns[0]), -1, size)
    members = transform.members
    ones = [1.0] * len(members)
    blocks = np.zeros((len(members), matrix.shape[1], max(map(len, members)), size))
    for block, group, gain, share in zip(
        blocks, members, transform.gains or ones, transform.shares or ones, strict=True
    ):
        block[:, : len(group)] = gain * share * matrix[list(group)].swapaxes(0, 1)
    return np.asarray(blocks[blocks.any(axis=(2, 3))])
