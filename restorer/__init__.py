"""Restores blurred, noisy or incomplete images and signals, and says how sure it is.

Names are imported on first use, so that importing this package loads neither numba nor Qt.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from .api import iterate as iterate
    from .api import restore as restore
    from .engine.diagonals import Diagonals as Diagonals
    from .engine.graph import Lazy as Lazy
    from .engine.products import correlate as correlate
    from .engine.signs import SignMatrix as SignMatrix
    from .engine.target import State as State
    from .engine.target import Target as Target
    from .files import read as read
    from .files import read_matrix as read_matrix
    from .inputs import load as load
    from .model.arrays import Array as Array
    from .model.bounds import mirrored as mirrored
    from .model.contracts import Analysis as Analysis
    from .model.contracts import Noise as Noise
    from .model.contracts import Operator as Operator
    from .model.contracts import Penalty as Penalty
    from .model.contracts import Sampler as Sampler
    from .model.convolution import Boundary as Boundary
    from .model.convolution import convolution as convolution
    from .model.errors import DivergenceError as DivergenceError
    from .model.errors import InputError as InputError
    from .model.errors import PluginError as PluginError
    from .model.errors import RestorerError as RestorerError
    from .model.filling import filled as filled
    from .model.filter_bank import Family as Family
    from .model.filter_bank import FilterBank as FilterBank
    from .model.filter_bank import Knee as Knee
    from .model.grid import Grid as Grid
    from .model.guidance import Conditions as Conditions
    from .model.guidance import GuidedAnalysis as GuidedAnalysis
    from .model.linear import LinearMap as LinearMap
    from .model.linear import Transform as Transform
    from .model.parameters import AUTO as AUTO
    from .model.parameters import Numbers as Numbers
    from .model.parameters import Param as Param
    from .model.parameters import Source as Source
    from .model.recipe import Recipe as Recipe
    from .model.result import Region as Region
    from .model.result import Result as Result
    from .model.result import Snapshot as Snapshot
    from .model.scan import Scan as Scan
    from .model.stencil import Stencil as Stencil
    from .model.stencil import Tap as Tap
    from .model.stencil import along as along
    from .model.stencil import taps as taps
    from .registry import API_VERSION as API_VERSION
    from .registry import hookimpl as hookimpl
    from .simulation import simulate as simulate

_EXPORTS = {
    "api": "iterate restore",
    "engine.diagonals": "Diagonals",
    "engine.graph": "Lazy",
    "engine.products": "correlate",
    "engine.signs": "SignMatrix",
    "engine.target": "State Target",
    "files": "read read_matrix",
    "inputs": "load",
    "model.arrays": "Array",
    "model.bounds": "mirrored",
    "model.contracts": "Analysis Noise Operator Penalty Sampler",
    "model.convolution": "Boundary convolution",
    "model.errors": "DivergenceError InputError PluginError RestorerError",
    "model.filling": "filled",
    "model.filter_bank": "Family FilterBank Knee",
    "model.grid": "Grid",
    "model.guidance": "Conditions GuidedAnalysis",
    "model.linear": "LinearMap Transform",
    "model.parameters": "AUTO Numbers Param Source",
    "model.recipe": "Recipe",
    "model.result": "Region Result Snapshot",
    "model.scan": "Scan",
    "model.stencil": "Stencil Tap along taps",
    "registry": "API_VERSION hookimpl",
    "simulation": "simulate",
}
_HOMES = {name: module for module, names in _EXPORTS.items() for name in names.split()}
_SUBPACKAGES = ("experiments", "testing", "theory")


def __dir__() -> list[str]:
    return sorted([*_HOMES, *_SUBPACKAGES])


if not TYPE_CHECKING:

    def __getattr__(name: str) -> Any:
        if name in _SUBPACKAGES:
            return import_module(f".{name}", __name__)
        if name not in _HOMES:
            raise AttributeError(f"module 'restorer' has no attribute {name!r}")
        value = globals()[name] = getattr(import_module(f".{_HOMES[name]}", __name__), name)
        return value
