import sys

import numpy as np
import pytest
from scipy import io, sparse

from restorer.files import read, read_matrix, write
from restorer.model.errors import InputError


@pytest.mark.parametrize("dtype", [">f4", ">u2", "c8", "?", "f2"])
@pytest.mark.parametrize("order", ["C", "F"])
def test_npy(tmp_path, rng, written, dtype, order):
    data = np.asarray(rng.integers(0, 3, (3, 5, 7)), dtype, order)
    np.save(tmp_path / "a.npy", data)
    scan = read(tmp_path / "a.npy")
    assert (scan.axes, scan.data.dtype) == ("ZYX", data.dtype.newbyteorder("="))
    assert scan.data.flags.c_contiguous
    np.testing.assert_array_equal(np.load(written(scan, scan.data)), data)


@pytest.mark.parametrize("save", [np.save, np.savez])
def test_nothing_is_unpickled(tmp_path, save):
    save(tmp_path / "a", np.array([{"a": 1}]))
    for load in (read, read_matrix):
        with pytest.raises(InputError, match="pickled"):
            load(next(tmp_path.iterdir()))


@pytest.mark.parametrize("version", ["4", "5"])
def test_mat_takes_the_evident_variable(tmp_path, rng, written, recipe, version):
    image = rng.normal(size=(5, 6)) + 1j
    io.savemat(tmp_path / "a.mat", {"x": np.arange(6.0), "gain": 2.0, "im": image}, format=version)
    result = written(read(tmp_path / "a.mat"))
    kept = io.loadmat(result)
    np.testing.assert_array_equal(kept["im"], image)
    assert (kept["gain"].item(), kept["x"].shape) == (2, (1, 6))
    assert read(result).metadata["recipe"] == recipe


def test_mat_choice(tmp_path):
    io.savemat(tmp_path / "a.mat", {"blurred": np.ones((4, 4)), "psf": np.eye(3)})
    with pytest.raises(InputError, match=r"blurred, psf.*a\.mat\[blurred\]"):
        read(tmp_path / "a.mat")
    np.testing.assert_array_equal(read(tmp_path / "a.mat[psf]").data, np.eye(3))


def test_mat_stacks_have_their_slices_last(tmp_path, rng, written, monkeypatch):
    h5py = pytest.importorskip("h5py")
    stack = rng.normal(size=(5, 6, 7))
    path = tmp_path / "a.mat"
    with h5py.File(path, "w", userblock_size=512) as file:
        file.create_dataset("v", data=stack.T).attrs["MATLAB_class"] = np.bytes_("double")
    with path.open("r+b") as file:
        file.write(b"MATLAB 7.3 MAT-file".ljust(124) + b"\0\x02IM")
    scan = read(path)
    assert scan.axes == "ZYX"
    np.testing.assert_array_equal(scan.data[2], stack[:, :, 2])
    np.testing.assert_array_equal(io.loadmat(written(scan))["v"], stack)
    monkeypatch.setitem(sys.modules, "h5py", None)
    with pytest.raises(InputError, match="pip install h5py"):
        read(path)


@pytest.mark.parametrize(
    ("name", "save", "is_sparse"),
    [
        ("a.npy", np.save, False),
        ("a.npz", np.savez, False),
        ("a.npz", lambda path, a: sparse.save_npz(path, sparse.csc_array(a)), True),
        ("a.npz", lambda path, a: sparse.save_npz(path, sparse.coo_array(a)), True),
        ("a.mat", lambda path, a: io.savemat(path, {"A": a}), False),
        ("a.mat", lambda path, a: io.savemat(path, {"A": sparse.csc_array(a)}), True),
        ("a.mtx", io.mmwrite, False),
        ("a.mtx", lambda path, a: io.mmwrite(path, sparse.coo_array(a)), True),
        ("a.txt", np.savetxt, False),
        ("a.csv", lambda path, a: np.savetxt(path, a, "%d", ","), False),
    ],
)
def test_matrices(tmp_path, name, save, is_sparse):
    matrix = np.array([[0.0, 1, 2], [3, 0, 0], [4, 0, 5], [7, 1, 0]])
    save(tmp_path / name, matrix)
    loaded = read_matrix(tmp_path / name)
    assert sparse.issparse(loaded) == is_sparse
    np.testing.assert_array_equal(loaded.toarray() if is_sparse else loaded, matrix)


def test_sparse_indices_are_checked(tmp_path):
    parts = {"data": [1.0], "indices": [99], "indptr": [0, 1, 1]}
    np.savez(tmp_path / "a.npz", format="csr", shape=[2, 2], **parts)
    with pytest.raises(InputError, match="damaged"):
        read_matrix(tmp_path / "a.npz")


@pytest.mark.parametrize("signals", [1, 2])
def test_a_table_written_as_mat_comes_back_with_its_x(tmp_path, signals):
    x = np.array([1.5, 2.5, 4.0, 7.0])
    np.savetxt(tmp_path / "a.txt", np.column_stack([x, *(np.cos(n + x) for n in range(signals))]))
    scan = read(tmp_path / "a.txt")
    write(tmp_path / "a.mat", scan.data, scan)
    again = read(tmp_path / "a.mat")
    np.testing.assert_array_equal(again.data, scan.data)
    np.testing.assert_array_equal(again.coordinates, x)
