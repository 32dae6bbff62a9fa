"""MATLAB files, whose arrays run rows, columns, then colours or slices."""

import math
import re
from pathlib import Path
from typing import Any

import numpy as np

from restorer.files.axes import AXES
from restorer.files.limits import DEFLATE_RATIO, check_array, check_length, describe, storable
from restorer.files.npy import dense
from restorer.files.requests import Output, Source
from restorer.model.errors import InputError
from restorer.model.scan import Scan

_CLASSES = re.compile(r"double|single|logical|sparse|u?int\d+")
_ORDER = "YXCZT"
_AXES_NAME, _RECIPE_NAME = "restorer_axes", "restorer_recipe"
# Stands beside a result whose variable x is its x column, and no signal.
_X_MARK = "restorer_has_x"
_MAX_WRITTEN_BYTES = 2**31
_MAX_COMPANION_SIZE = 2**20
# Each variable's shape and MATLAB class.
Listing = dict[str, tuple[tuple[int, ...], str]]


def load(source: Source) -> tuple[str, Any, dict[str, Any]]:
    """The chosen variable's name and value, and the scalars, vectors and text beside it."""
    from scipy.io.matlab import matfile_version

    with source.path.open("rb") as file:
        is_hdf5 = matfile_version(file)[0] == 2
    listing = (_list_hdf5 if is_hdf5 else _list_classic)(source.path)
    ranks = {name: sum(side > 1 for side in shape) for name, (shape, _) in listing.items()}
    numeric = {
        name: name
        for name, (shape, kind) in listing.items()
        if _CLASSES.fullmatch(kind) and math.prod(shape) > 1
    }
    signals = [name for name in numeric if name != "x" or _X_MARK not in listing]
    evident = [name for name in signals if ranks[name] > 1] or signals
    name = source.choose(numeric, evident, "numeric array")
    shape, kind = listing[name]
    if kind != "sparse":
        check_array(shape, np.dtype(bool if kind == "logical" else kind))
        check_length(math.prod(shape) // DEFLATE_RATIO, source.path.stat().st_size)
    small = [
        other
        for other, (shape, kind) in listing.items()
        if other != name and ranks[other] < 2 and 0 < math.prod(shape) <= _MAX_COMPANION_SIZE
        if kind == "char" or _CLASSES.fullmatch(kind)
    ]
    values = (_load_hdf5 if is_hdf5 else _load_classic)(source.path, [name, *small])
    for key, value in values.items():
        # MATLAB stores whole-numbered doubles in the smallest type that holds them.
        kind = listing[key][1]
        if kind in ("double", "single") and value.dtype.kind != "c":
            values[key] = value.astype(kind, copy=False)
    return name, values.pop(name), values


def _list_classic(path: Path) -> Listing:
    from scipy.io import whosmat

    with path.open("rb") as file:
        return {name: (shape, kind) for name, shape, kind in whosmat(file) if name[:1] != "_"}


def _load_classic(path: Path, names: list[str]) -> dict[str, Any]:
    from scipy.io import loadmat

    with path.open("rb") as file:
        values = loadmat(file, variable_names=names)
    return {name: values[name] for name in names}


def _list_hdf5(path: Path) -> Listing:
    try:
        import h5py
    except ModuleNotFoundError:
        raise InputError(
            "MAT version 7.3 needs h5py. Run pip install h5py, or save the file with -v7"
        ) from None

    listing: Listing = {}
    with h5py.File(path, "r") as file:
        for name in file:
            # MATLAB writes no links or outside storage, and they could lead to any other file.
            if not isinstance(file.get(name, getlink=True), h5py.HardLink):
                continue
            item = file[name]
            if "MATLAB_sparse" in item.attrs and "data" in item:
                listing[name] = (int(item.attrs["MATLAB_sparse"]), len(item["jc"]) - 1), "sparse"
            elif isinstance(item, h5py.Dataset) and not (item.external or item.is_virtual):
                kind = np.bytes_(item.attrs.get("MATLAB_class", b"")).decode()
                listing[name] = ((0,) if "MATLAB_empty" in item.attrs else item.shape[::-1]), kind
    return listing


def _load_hdf5(path: Path, names: list[str]) -> dict[str, Any]:
    import h5py
    from scipy.sparse import csc_array

    def numbers(item: Any) -> Any:
        check_array(item.shape, item.dtype[0] if item.dtype.names else item.dtype)
        value = item[()].T
        return value["real"] + 1j * value["imag"] if item.dtype.names else value

    def variable(item: Any) -> Any:
        if "MATLAB_sparse" in item.attrs:
            shape = int(item.attrs["MATLAB_sparse"]), len(item["jc"]) - 1
            return csc_array(tuple(numbers(item[part]) for part in ("data", "ir", "jc")), shape)
        if item.attrs["MATLAB_class"] == b"char":
            return np.array([numbers(item).astype("<u2").tobytes().decode("utf-16-le", "replace")])
        return numbers(item)

    with h5py.File(path, "r") as file:
        return {name: variable(file[name]) for name in names}


def read(source: Source) -> Scan:
    name, value, others = load(source)
    data = dense(value)
    notes = {key: str(others.pop(key)[0]) for key in (_AXES_NAME, _RECIPE_NAME) if key in others}
    x = others.pop("x", None) if others.pop(_X_MARK, None) else None
    coordinates = None if x is None else x.ravel()
    metadata = {"mat_name": name, "mat_others": others, "mat_row": data.shape[0] == 1}
    if _RECIPE_NAME in notes:
        metadata["recipe"] = notes[_RECIPE_NAME]
    if data.ndim == 2 and 1 in data.shape:
        return Scan(data.ravel(), "X", coordinates=coordinates, metadata=metadata)
    # Stacks are often kept as rows × columns × 1 × slices.
    data = data.squeeze(tuple(i for i in range(2, data.ndim) if data.shape[i] == 1))
    if data.ndim > len(_ORDER):
        raise InputError(f"{name} has too many axes: {describe(data.shape)}")
    stored = notes.get(_AXES_NAME, "")
    if len(set(stored) & set(AXES)) != data.ndim or len(stored) != data.ndim:
        coloured = data.ndim == len(_ORDER) or data.shape[2:3] == (3,)
        stored = (_ORDER if coloured else _ORDER.replace("C", ""))[: data.ndim]
    axes = "".join(axis for axis in AXES if axis in stored)
    data = data.transpose([stored.index(axis) for axis in axes])
    colour = axes.endswith("C") and "Y" in axes and data.shape[-1] == 3
    return Scan(data, axes, coordinates=coordinates, colour=colour, metadata=metadata)


def refusal(scan: Scan) -> str | None:
    too_large = math.prod(scan.data.shape) * max(scan.data.dtype.itemsize, 4) >= _MAX_WRITTEN_BYTES
    return "an array of 2 GiB or more" if too_large else None


def write(file: Path, output: Output) -> None:
    from scipy.io import savemat

    scan = output.scan
    stored = "".join(axis for axis in _ORDER if axis in scan.axes)
    data = np.asarray(output.array, storable(output.array.dtype))
    same_shape = data.shape == output.source.data.shape
    variables = dict(scan.metadata.get("mat_others", {})) if same_shape else {}
    data = data.transpose([scan.axes.index(axis) for axis in stored])
    if data.ndim == 1:
        data = data[None, :] if scan.metadata.get("mat_row") else data[:, None]
    variables[scan.metadata.get("mat_name", output.role)] = data
    if scan.coordinates is not None:
        variables |= {"x": scan.coordinates[:, None], _X_MARK: True}
    variables[_AXES_NAME] = stored
    if output.recipe:
        variables[_RECIPE_NAME] = output.recipe
    with file.open("wb") as stream:
        savemat(stream, variables)
