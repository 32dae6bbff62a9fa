import numpy as np
import pytest
from scipy import io, sparse
from scipy.sparse.linalg import LinearOperator, aslinearoperator

import restorer
from restorer.engine.signs import SignMatrix, widest_lanes
from restorer.recipes import plugin_from
from restorer.samples import sample

RIDGE = {
    "noise": "gaussian:sigma=0.5",
    "analysis": "identity",
    "penalty": "quadratic",
    "weight": 30.0,
    "sampler": "proximal-descent",
    "steps": 400,
}


def ridge(matrix, data):
    normal = (matrix.conj().T @ matrix).real / 0.25 + 30 * np.eye(matrix.shape[1])
    return np.linalg.solve(normal, (matrix.conj().T @ data).real / 0.25)


@pytest.fixture
def problem():
    random = np.random.default_rng(1)
    matrix = random.standard_normal((20, 30)) * (random.random((20, 30)) < 0.5)
    return matrix, matrix @ random.standard_normal(30)


@pytest.mark.parametrize("form", [np.array, sparse.csr_matrix, sparse.coo_array, aslinearoperator])
def test_every_form_of_matrix_gives_the_closed_form(problem, form):
    matrix, data = problem
    result = restorer.restore(data, operator=form(matrix), **RIDGE)
    np.testing.assert_allclose(result.estimate, ridge(matrix, data), atol=1e-4)


@pytest.mark.parametrize(
    ("name", "save"),
    [
        ("a.npy", np.save),
        ("a.csv", lambda path, a: np.savetxt(path, a, delimiter=",")),
        ("a.npz", lambda path, a: sparse.save_npz(path, sparse.csr_matrix(a))),
        ("a.mtx", lambda path, a: io.mmwrite(path, sparse.coo_matrix(a))),
        ("a.mat", lambda path, a: io.savemat(path, {"A": sparse.csc_matrix(a)})),
    ],
)
@pytest.mark.parametrize(("order", "letter"), [("rows", "C"), ("columns", "F")])
def test_a_file_and_a_shape(tmp_path, problem, name, save, order, letter):
    matrix, data = problem
    save(tmp_path / name, matrix)
    operator = f"matrix:file={tmp_path / name},shape=5x6,order={order}"
    result = restorer.restore(data, operator=operator, **RIDGE)
    expected = ridge(matrix, data).reshape(5, 6, order=letter)
    np.testing.assert_allclose(result.estimate, expected, atol=1e-4)


def test_complex_matrix_with_a_missing_datum(problem):
    matrix = problem[0] + 1j * problem[0][::-1]
    data = matrix @ np.arange(30.0) / 30
    expected = ridge(matrix[1:], data[1:])
    data[0] = np.nan
    result = restorer.restore(data, operator=matrix, **RIDGE)
    np.testing.assert_allclose(result.estimate, expected, atol=1e-4)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda a: a.T, "transposed"),
        (lambda a: a * np.nan, "NaN"),
        (lambda a: a * 0, "zero everywhere"),
        (lambda a: a * 1j, "data are real"),
        (lambda a: a[0], "rows and columns"),
        (lambda a: LinearOperator(a.shape, matvec=a.dot), "rmatvec"),
        (lambda a: {"name": "matrix", "file": a, "shape": "4x4"}, "30 columns"),
        (lambda a: {"name": "matrix", "file": a, "shape": "7.5x4"}, "whole numbers"),
        (lambda a: "random-projection", "needs the shape"),
        (lambda a: "random-projection:shape=40000x40000", "limit"),
    ],
)
def test_refusals_name_the_cause(problem, change, cause):
    with pytest.raises(restorer.InputError, match=cause):
        restorer.restore(problem[1], operator=change(problem[0]))


@pytest.mark.parametrize("lanes", [n for n in (1, 8, 16) if n <= widest_lanes()])
@pytest.mark.parametrize(("rows", "columns"), [(1, 1), (77, 101), (300, 64)])
def test_packed_products_match_the_written_matrix(lanes, rows, columns):
    random = np.random.default_rng(rows)
    words = random.integers(0, 1 << 32, (rows, -(-columns // 32)), np.uint32)
    places = np.arange(columns)
    matrix = 2.0 * (words[:, places // 32] >> places % 32 & 1) - 1
    packed = SignMatrix(words, columns, lanes)
    x, y = random.standard_normal(columns), random.standard_normal(rows)
    np.testing.assert_allclose(packed.times(x), matrix @ x, atol=1e-4)
    np.testing.assert_allclose(packed.transposed_times(y), y @ matrix, atol=1e-4)


def test_threads_change_no_bit_of_a_packed_product():
    random = np.random.default_rng(0)
    packed = SignMatrix(random.integers(0, 1 << 32, (6000, 200), np.uint32), 6400)
    x = random.standard_normal(6400)
    assert np.array_equal(packed.times(x, 1), packed.times(x, 3))


@pytest.mark.parametrize("entries", ["rademacher", "gaussian"])
def test_a_projection_is_the_matrix_that_it_writes_out(entries):
    clean = np.random.default_rng(0).random((12, 15, 3))
    taken = restorer.simulate(clean, f"random-projection:entries={entries},seed=3", channel_axis=-1)
    matrix = taken.operator.matrix(len(taken.data))
    assert matrix.shape == (101, 180)
    assert abs(matrix.mean()) < 0.03 and abs(matrix.std() - 1) < 0.03
    np.testing.assert_allclose(taken.data, matrix @ clean.reshape(-1, 3), atol=1e-4)
    assert np.array_equal(taken.operator.matrix(7), matrix[:7])
    assert not np.array_equal(taken.operator.replace(seed=4).matrix(101), matrix)
    result = restorer.restore(taken.data[:, 0], operator=taken.operator, **RIDGE)
    expected = ridge(matrix.astype(float), taken.data[:, 0])
    np.testing.assert_allclose(result.estimate.ravel(), expected, atol=2e-3)


def test_a_seed_means_the_same_signs_in_every_release():
    signs = plugin_from("operator", "random-projection:shape=70").matrix(2)
    raw = np.random.PCG64([72, 0]).random_raw(4).tolist()
    assert signs[1].tolist() == [2 * (raw[2 + j // 64] >> j % 64 & 1) - 1 for j in range(70)]


def test_the_norm_of_a_large_projection_is_a_close_bound():
    operator = plugin_from("operator", "random-projection:shape=1100")
    matrix = operator.matrix(1000).astype(np.float32)
    exact = np.sqrt(np.linalg.eigvalsh(matrix @ matrix.T)[-1])
    assert exact <= operator.bind(restorer.Grid((1000,))).norm <= 1.06 * exact


@pytest.mark.parametrize("preset", ["piecewise", "photo"])
def test_compressed_sensing_needs_no_tuning(preset):
    clean = np.zeros((32, 32))
    clean[6:20, 8:26], clean[14:28, 3:12] = 1.0, 0.4
    taken = restorer.simulate(clean, "random-projection", "gaussian:sigma=0.5")
    result = restorer.restore(taken.scan, operator=taken.operator, preset=preset)
    assert np.sqrt(np.mean((result.estimate - clean) ** 2)) < 0.02
    assert result.report["noise_sigma"] == pytest.approx(0.5, rel=0.25)


@pytest.mark.parametrize("penalty", ["l1", "scad"])
def test_precise_projections_of_a_bright_picture_are_tuned_well(penalty):
    clean = sample("lighthouse").truth.reshape(32, 12, 32, 12).mean(axis=(1, 3))
    choices = {"noise": "gaussian:sigma=10", "analysis": "gradient", "penalty": penalty}
    taken = restorer.simulate(clean, "random-projection", choices["noise"])
    result = restorer.restore(taken.scan, operator=taken.operator, **choices)
    assert np.sqrt(np.mean((result.estimate - clean) ** 2)) < clean.std() / 5
    assert result.std.mean() < clean.std() / 2
