"""Parameters that the Langevin samplers share."""

import restorer

STEP = restorer.Param(above=0.0, help="Scales the step that the Lipschitz constants allow.")
SMOOTHING = restorer.Param(
    above=0.0,
    help="The most that smoothing the penalty may change a group's energy, in temperatures.",
)
# Changes a density by at most a tenth, and only right at a kink.
FAITHFUL_SMOOTHING = 0.05
# An Euler step of s against a curvature L inflates that variance by s·L/2.
_EULER_ACCURACY = 0.06


def euler_accuracy(target: "restorer.Target", smoothing: float | None) -> float:
    """s·L. Data can press a value into a thin layer at a bound, which takes finer steps."""
    return _EULER_ACCURACY / (10 if smoothing is None and target.bounded else 1)
