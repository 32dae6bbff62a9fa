"""Fits a prior so that its minimiser is close to the truth.

The gradient with respect to the prior comes from two more minimisations, nudged towards the truth
and away from it (Scellier and Bengio, "Equilibrium propagation").
"""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np
import torch
from threadpoolctl import threadpool_limits
from torch import Tensor, nn

from .bank import Bank, Shape
from .descent import Array
from .exercises import Exercise, Kind, draw
from .guide import Guide

NUDGE = 0.05
CURRICULUM: tuple[Kind, ...] = (
    "noise",
    "blur",
    "noise",
    "holes",
    "noise",
    "blur",
    "noise",
    "noise",
)


class Prior(nn.Module):
    """A plain bank for the first estimate, and a bank whose gains the guide reads from that."""

    def __init__(self) -> None:
        super().__init__()
        self.plain = Bank([Shape(0, 5, 8, 4)], stiffness=20, knee=0.2)
        self.guided = Bank([Shape(0, 5, 24, 1), Shape(1, 3, 8, 1)], stiffness=48, knee=0.9)
        self.guide = Guide(self.guided.groups)

    def first_estimate(self, exercise: Exercise, steps: int) -> Array:
        bands = self.plain.bands(_unit_gains(self.plain, exercise))
        return exercise.solve(bands, self.plain.stiffness, exercise.start, steps)

    @torch.no_grad()
    def restore(self, exercise: Exercise) -> Array:
        first = self.first_estimate(exercise, 20)
        bands = self.guided.bands(self.guide(first, exercise.hints).sigmoid())
        return exercise.solve(bands, self.guided.stiffness, first, 24)

    @torch.no_grad()
    def arrays(self) -> dict[str, Array]:
        """The numbers that restoring needs, by their names in a prior's file."""
        found = {"guide.probes": self.guide.probes(), "guide.hints": self.guide.hints}
        for name, layer in self.guide.named_children():
            found |= dict(layer.named_parameters(f"guide.{name}"))
        for name, bank in [("plain", self.plain), ("guided", self.guided)]:
            found[f"{name}.knee"], found[f"{name}.tail"] = bank.penalty()
            for shape, taps in zip(bank.shapes, bank.filters(), strict=True):
                found[f"{name}.level{shape.level}"] = taps
        return {name: value.detach().contiguous().numpy() for name, value in found.items()}


def _unit_gains(bank: Bank, exercise: Exercise) -> Tensor:
    count, height, width = exercise.truth.shape
    return torch.ones(count, bank.groups, height, width)


def surrogate_loss(
    bank: Bank, gains: Tensor, exercise: Exercise, start: Array, steps: int
) -> Tensor:
    """A number with the gradient of the mean of log(squared error + floor) over the crops."""
    bands = bank.bands(gains)
    # Nudging before the descent has settled would teach the prior to smooth too much.
    estimate = exercise.solve(bands, bank.stiffness, start, steps)
    error = exercise.truth - estimate
    towards, away = (
        exercise.solve(bands, bank.stiffness, estimate, steps * 5 // 8, np.float32(nudge) * error)
        for nudge in (NUDGE, -NUDGE)
    )
    # The floor is a typical error of denoising, lest empty crops count the most.
    importance = 1 / ((error**2).mean((1, 2)) + 3.4 / exercise.scale)
    gap = bank.energy_gap(towards, away, gains)
    return gap @ torch.from_numpy(importance) / (NUDGE * error.size)


class _Muon(torch.optim.Optimizer):
    """Momentum with orthogonalised steps (Jordan et al., "Muon"). torch's own takes no kernels."""

    def __init__(self, kernels: Iterable[Tensor], lr: float) -> None:
        super().__init__(kernels, {"lr": lr})

    @torch.no_grad()
    def step(self, closure: Any = None) -> Any:
        (group,) = self.param_groups
        for kernel in group["params"]:
            momentum = self.state[kernel].setdefault("momentum", torch.zeros_like(kernel))
            momentum.lerp_(kernel.grad, 0.05)
            move = kernel.grad.lerp(momentum, 0.95).flatten(1)
            move = move / (move.norm() + 1e-12)
            for _ in range(5):
                gram = move @ move.T
                move = 3.4445 * move + (2.0315 * gram @ gram - 4.775 * gram) @ move
            kernel.mul_(1 - 0.02 * group["lr"]).sub_(move.view(kernel.shape), alpha=group["lr"])


def _descend(
    loss: Callable[[int], Tensor],
    optimisers: Sequence[torch.optim.Optimizer],
    steps: int,
    advance: Callable[[], object],
) -> None:
    def pace(step: int) -> float:
        return min((step + 1) / 20, 1, 1.2 * (1 - step / steps))

    schedules = [torch.optim.lr_scheduler.LambdaLR(each, pace) for each in optimisers]
    parameters = [p for each in optimisers for group in each.param_groups for p in group["params"]]
    for step in range(steps):
        torch.autograd.backward(loss(step))
        nn.utils.clip_grad_norm_(parameters, 1.0, error_if_nonfinite=True)
        for optimiser, schedule in zip(optimisers, schedules, strict=True):
            optimiser.step()
            optimiser.zero_grad()
            schedule.step()
        advance()


def fit(images: Sequence[Array], steps: int, seed: int, advance: Callable[[], object]) -> Prior:
    """Trains on images whose values span about 255, calling `advance` after each step."""
    # The crops are too small to share among threads, and so the result does not depend on them.
    with threadpool_limits(1):
        return _fit(images, steps, seed, advance)


def _fit(images: Sequence[Array], steps: int, seed: int, advance: Callable[[], object]) -> Prior:
    torch.manual_seed(seed)
    rng = np.random.default_rng(seed)
    prior = Prior()

    def plain_loss(step: int) -> Tensor:
        exercise = draw("noise", images, rng)
        gains = _unit_gains(prior.plain, exercise)
        return surrogate_loss(prior.plain, gains, exercise, exercise.start, 24)

    def guided_loss(step: int) -> Tensor:
        exercise = draw(CURRICULUM[step % len(CURRICULUM)], images, rng)
        first = prior.first_estimate(exercise, int(rng.integers(12, 25)))
        logits: Tensor = prior.guide(first, exercise.hints)
        # Left alone at the start, gains run to 0 or 1 everywhere, where they stop learning.
        tether = 0.02 * max(0, 1 - step / 300) * (logits.mean((0, 2, 3)) + 0.5).square().mean()
        return surrogate_loss(prior.guided, logits.sigmoid(), exercise, first, 18) + tether

    def adam(parameters: Iterable[Tensor], lr: float) -> torch.optim.Optimizer:
        return torch.optim.Adam(parameters, lr, betas=(0.9, 0.98), fused=True)

    plain_steps = min(max(steps // 4, 1), 1500)
    _descend(plain_loss, [adam(prior.plain.parameters(), 5e-3)], plain_steps, advance)
    optimisers = [
        adam(prior.guided.parameters(), 4e-3),
        adam([p for p in prior.guide.parameters() if p.dim() < 4], 3e-3),
        _Muon([p for p in prior.guide.parameters() if p.dim() == 4], 0.01),
    ]
    _descend(guided_loss, optimisers, steps - plain_steps, advance)
    return prior
