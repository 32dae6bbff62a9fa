"""`restore` and `iterate`: the way in for programs and for the window."""

from collections import deque
from collections.abc import Iterator, Mapping, Sequence
from typing import Any, TypedDict, Unpack

from restorer.inputs import opened
from restorer.model.arrays import Array
from restorer.model.contracts import Analysis, Noise, Penalty, Sampler
from restorer.model.errors import InputError
from restorer.model.result import Result, Snapshot
from restorer.model.scan import Scan
from restorer.parts import Parts
from restorer.recipes import RecipeLike, overriding


class Options(TypedDict, total=False):
    """The keywords of `restore` and `iterate`. Plugins are instances, or the command's text."""

    operator: Any
    noise: Noise | str | None
    analysis: Analysis | str | None
    penalty: Penalty | str | None
    sampler: Sampler | str | None
    weight: float | None
    strength: float | None
    adaptation: float | None
    sky: float | None
    temperature: float | None
    calibration: float | None
    region_calibration: float | None
    hole_calibration: float | None
    bounds: Sequence[float | None] | str | None
    steps: int | None
    seed: int | None
    tile: int | Sequence[int] | str | None
    share_tuning: bool | None
    preset: str | None
    recipe: RecipeLike | None
    channel_axis: int | None
    threads: int | None
    memory: int | str | None
    truth: Any
    regions: Mapping[str, Array] | Sequence[Array] | Array | None
    keep_draws: bool


_NOT_IN_A_RECIPE = ("recipe", "channel_axis", "threads", "memory", "truth", "regions", "keep_draws")


def restore(data: Any, **options: Unpack[Options]) -> Result:
    """Restores an array, a file, or what `read` returned. Choices left out come from the data."""
    return deque(snapshots(data, options, watch=False), maxlen=1)[0].result()


def iterate(data: Any, **options: Unpack[Options]) -> Iterator[Snapshot]:
    """The same run as `restore`, as it goes. It works only while asked: to cancel, stop asking."""
    return snapshots(data, options, watch=True)


def snapshots(data: Any, options: Options, watch: bool) -> Iterator[Snapshot]:
    """Unless watched, snapshots before the last carry only their phase, step and progress."""
    from restorer.engine.scalar import element_of
    from restorer.restoration import Restoration

    element_of.cache_clear()
    if unknown := sorted(options.keys() - Options.__annotations__.keys()):
        raise TypeError(f"unexpected keyword argument {unknown[0]!r}")
    keywords = {key: value for key, value in options.items() if key not in _NOT_IN_A_RECIPE}
    recipe = overriding(keywords, options.get("recipe"))
    channel_axis = options.get("channel_axis")
    scan = opened(data, channel_axis)
    if channel_axis is not None and (isinstance(data, Scan) or scan.path is not None):
        if scan.axes[channel_axis % len(scan.axes)] != "C":
            raise InputError(
                f"channel_axis is for bare arrays; these data have the axes {scan.axes}"
            )
        channel_axis = None
    restoration = Restoration(
        Parts(scan, channel_axis),
        recipe,
        options.get("threads"),
        options.get("truth"),
        options.get("regions"),
        options.get("keep_draws", False),
        options.get("memory"),
    )
    return restoration.snapshots(watch)
