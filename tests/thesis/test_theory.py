import math

import numpy as np
import pytest
from scipy import integrate, optimize, sparse
from scipy.sparse.linalg import aslinearoperator

import restorer
from restorer import theory
from restorer.recipes import plugin_from

N, P, SIGMA = 96, 24, 0.3
X = np.random.default_rng(0).standard_normal((N, P)) * np.linspace(2, 3, P)


def by_groups(u):
    return np.linalg.norm(u.reshape(len(u), -1, 4), axis=2).max(axis=1)


# For each rule: the dual norm of rows, a signal of its kind, and that signal's size.
KINDS = {
    "lasso": ((), lambda u: np.abs(u).max(axis=1), np.eye(P)[3] - np.eye(P)[9], 2),
    "group_lasso": ((4,), by_groups, np.repeat(np.eye(P // 4)[1], 4), 1),
    "analysis_lasso": (("identity:group=4",), by_groups, np.repeat(np.eye(P // 4)[1], 4), 1),
    "anti_sparsity": ((), lambda u: np.abs(u).sum(axis=1), np.resize([1.0, -1, -1], P), P),
    "nuclear_norm": (
        ((4, 6),),
        lambda u: np.linalg.norm(u.reshape(-1, 4, 6), 2, axis=(1, 2)),
        np.outer([1, 2, -1, 0], [1, 0, 1, 1, -1, 2]) / 2,
        1,
    ),
}


@pytest.mark.parametrize("name", KINDS)
def test_the_weight_covers_the_noise_and_the_oracle_inequality_holds(name):
    more, dual_norm, truth, size = KINDS[name]
    rule = getattr(theory, name)(X, SIGMA, *more, confidence=0.9)
    noise = SIGMA * np.random.default_rng(1).standard_normal((2000, N))
    needed = np.quantile(rule.tau * dual_norm(noise @ X) / SIGMA**2, 0.9)
    assert needed < rule.weight < 3 * needed

    operator = {"name": "matrix", "file": X, "shape": truth.shape}
    result = restorer.restore(X @ truth.ravel() + noise[0], operator=operator, **rule.choices)
    loss = np.mean((X @ (result.estimate - truth).ravel()) ** 2)
    assert loss < rule.remainder(size)


def test_the_remainder_is_attained_by_the_worst_noise_that_the_weight_allows():
    design, truth = math.sqrt(P) * np.eye(P), 5.0 * (np.arange(P) < 3)
    rule = theory.lasso(design, SIGMA)
    data = design @ (truth - np.sign(truth) * rule.thesis_weight / rule.tau)
    result = restorer.restore(data, operator=design, sampler="proximal-descent", **rule.choices)
    loss = np.mean((design @ (result.estimate - truth)) ** 2)
    assert loss == pytest.approx(rule.remainder(3, temperature=0), rel=1e-3)


def test_normalised_designs_give_the_printed_weights_at_the_printed_probabilities():
    def printed(rule, probability, *more):
        made = rule((N, P), SIGMA, *more, tau=1.5, confidence=probability)
        return pytest.approx(made.thesis_weight * math.sqrt(N) / (1.5 * SIGMA))

    d = 1.8
    assert printed(theory.lasso, 1 - 2 * 48 ** (1 - d)) == math.sqrt(2 * d * math.log(48))
    assert printed(theory.group_lasso, 1 - 6 ** (1 - d), 4) == 2 + math.sqrt(2 * d * math.log(6))
    assert printed(theory.anti_sparsity, 1 - 2 ** (1 - P * (d - 1))) == math.sqrt(
        2 * d * math.log(2) * P
    )
    assert printed(theory.nuclear_norm, 1 - 10 ** -(d * d), (4, 6)) == (1 + d) * math.sqrt(
        2 * math.log(10)
    )
    chained = theory.nuclear_norm((N, P), SIGMA, (4, 6), tau=1.5, constants=(3.0, 2.0))
    assert chained.thesis_weight == pytest.approx(
        2 * 1.5 * SIGMA * 3 * math.sqrt(math.log(2 / 0.05) * math.log(10) / N)
    )


@pytest.mark.parametrize("form", [sparse.csr_array, aslinearoperator])
def test_any_form_of_design(form):
    for matrix in (X, X.T):
        assert theory.lasso(form(matrix), 1).weight == pytest.approx(theory.lasso(matrix, 1).weight)


def test_a_redundant_frame_covers_the_true_dual_norm():
    rule = theory.analysis_lasso(X, SIGMA, "fused")
    transform = plugin_from("analysis", "fused").bind(restorer.Grid((P,)))
    frame = np.array([transform.linear.forward(e[None]) for e in np.eye(P)])
    for costs in (transform.gains, transform.shares):
        frame = frame * np.reshape(costs or 1, (-1, 1))
    frame = frame.reshape(P, -1)
    noise = SIGMA * np.random.default_rng(1).standard_normal((20, N))
    # The dual norm of u is 1/t, for the largest t with Dᵀz = t·u and |z| ≤ 1.
    cost, box = np.append(np.zeros(2 * P), -1), [(-1, 1)] * (2 * P) + [(0, None)]
    norms = [
        -1 / optimize.linprog(cost, A_eq=np.c_[frame, -u], b_eq=np.zeros(P), bounds=box).fun
        for u in noise @ X / SIGMA**2
    ]
    assert max(norms) < rule.weight / rule.tau < 4 * max(norms)


@pytest.mark.parametrize(("group", "a", "b"), [(1, 1, 1), (4, 1, 1), (2, 0.4, 0.7)])
def test_the_priors_moments_match_quadrature_of_the_penalty(group, a, b):
    prior = theory.log_prior(N, P, 40.0, group, a=a, b=b)
    penalty = plugin_from("penalty", prior.choices["penalty"]).replace(alpha=0)

    def integral(power):
        return integrate.quad(
            lambda u: math.exp((group + power) * u - penalty.value(math.exp(u))),
            -40,
            40,
            points=[0],
        )[0]

    moments = integral(2 * a) / integral(0), integral(2) / integral(0)
    assert prior.moments == pytest.approx(moments, rel=1e-5)
    assert 3 * math.sqrt(moments[0]) * (P / group) * prior.alpha**a == pytest.approx(1, rel=1e-5)


@pytest.mark.parametrize("make", [theory.log_prior, theory.student_prior])
def test_the_default_tau_makes_the_remainder_least(make):
    prior, x = make(400, 1000, 0.1, active=3), np.arange(1000) < 3

    def remainder(tau):
        terms = make(400, 1000, 0.1, tau=tau).remainder_terms(x)
        return terms["omega"] + terms["psi"]

    assert remainder(prior.tau) < min(remainder(prior.tau * k) for k in (0.95, 1.05))


@pytest.mark.parametrize("make", [theory.log_prior, theory.student_prior])
def test_chapter_three_holds_by_quadrature_and_a_run_is_that_estimator(make):
    """With X = √n·I, each entry is a problem of its own."""
    n, sigma = 8, 1.0
    prior = make(n, n, sigma)
    penalty = plugin_from("penalty", prior.choices["penalty"])
    grid = np.linspace(-15, 15, 6001)
    costs = np.array([penalty.value(abs(t)) for t in grid])

    def estimate(y):
        weights = np.exp(-((y[:, None] - math.sqrt(n) * grid) ** 2) / (2 * 4 * sigma**2) - costs)
        return weights @ grid / weights.sum(axis=1)

    truth = np.array([0, 0, 0, 0, 0, 0, 1.5, -4.0])
    nodes, shares = np.polynomial.hermite_e.hermegauss(20)
    errors = [estimate(math.sqrt(n) * truth + sigma * node) - truth for node in nodes]
    risk = shares @ np.sum(np.square(errors), axis=1) / shares.sum()
    assert prior.remainder(truth) / 15 < risk < prior.remainder(truth)

    data = np.repeat(math.sqrt(n) * truth[-3:], 200)
    operator = math.sqrt(n) * sparse.eye_array(600)
    result = restorer.restore(data, operator=operator, steps=4000, **prior.choices)
    np.testing.assert_allclose(
        result.estimate.reshape(3, -1).mean(axis=1), estimate(data[::200]), atol=0.08
    )


def certificate(measurements, model, sign, random):
    """The least-norm vector in X's row space that equals `sign` on the model's subspace."""
    matrix = random.standard_normal((measurements, len(sign)))
    return matrix.T @ np.linalg.lstsq((matrix @ model).T, model.T @ sign)[0]


def sparse_case():
    sign = (np.arange(200) < 3) * 1.0
    return theory.sparse_count(200, 3), np.eye(200)[:, :3], sign, lambda u: np.abs(u[3:]).max()


def group_case():
    count = theory.group_sparse_count(200, 2, 4)
    return count, np.eye(200)[:, :8], (np.arange(200) < 8) / 2, lambda u: by_groups(u[None, 8:])[0]


def saturated_case():
    sign = (np.arange(40) < 30) / 30
    model = np.c_[sign, np.eye(40)[:, 30:]]
    return theory.saturated_count(40, 30), model, sign, lambda u: np.abs(u - sign).sum()


def low_rank_case():
    rows, columns = np.divmod(np.arange(400), 20)
    model, sign = np.eye(400)[:, (rows == 0) | (columns == 0)], np.eye(400)[0]
    count = theory.low_rank_count((20, 20), 1)
    return count, model, sign, lambda u: np.linalg.norm(u.reshape(20, 20)[1:, 1:], 2)


@pytest.mark.parametrize("case", [sparse_case, group_case, saturated_case, low_rank_case])
def test_a_count_gives_a_certificate_and_a_tenth_of_it_does_not(case):
    count, model, sign, off_model = case()
    random = np.random.default_rng(0)

    def share(measurements):
        draws = [certificate(measurements, model, sign, random) for _ in range(40)]
        return np.mean([off_model(draw) < 0.9 for draw in draws])

    assert share(count.measurements) >= count.exact_probability > 0.6
    assert share(count.measurements // 10) < 0.2
    assert count.verdict(count.measurements).startswith("Enough")
    assert count.verdict(count.measurements - 1).startswith("Not guaranteed")


@pytest.mark.parametrize(
    ("call", "cause"),
    [
        (lambda: theory.lasso(X.T, 1).remainder(2), "no formula for the compatibility"),
        (lambda: theory.analysis_lasso(X, 1, "fused").remainder(2), "dual_norm"),
        (lambda: theory.analysis_lasso(X, 1, "gradient"), "no frame"),
        (lambda: theory.lasso(X, 1, tau=1), "tau"),
        (lambda: theory.lasso(X, 1, confidence=1), "confidence"),
        (lambda: theory.group_lasso(X, 1, 5), "do not divide"),
        (lambda: theory.log_prior(N, P, 1, 4, c=6), "above 6"),
        (lambda: theory.log_prior(N, P, 1, temperature=1), "at least 4"),
        (lambda: theory.sparse_count(10, 11), "at most 10"),
    ],
)
def test_what_the_thesis_does_not_cover_is_refused(call, cause):
    with pytest.raises(restorer.InputError, match=cause):
        call()


@pytest.mark.parametrize(
    ("count", "measurements", "probability"),
    [
        (theory.sparse_count(1000, 5, nu=1), 144, 0.8643),
        (theory.saturated_count(100, 10, nu=0.5), 1201, None),
        (theory.group_sparse_count(400, 3, 4, delta=3, nu=1), 488, 0.9139),
        (theory.low_rank_count((30, 20), 2, nu=0.5), 1664, None),
    ],
    ids=lambda value: getattr(value, "proposition", None),
)
def test_a_count_is_its_proposition_worked_by_hand(count, measurements, probability):
    assert count.measurements == measurements
    assert count.probability == pytest.approx(probability, abs=1e-4)


def test_heat_adds_twice_the_most_energy_that_a_chain_can_hold():
    # Under exp(−V/β) a convex V exceeds its least by at most pβ, which a cone attains. And V
    # counts the squared error of the prediction 1/2σ² times.
    rule, heat = theory.lasso(X, SIGMA), 0.7
    cone = integrate.quad(lambda v: v * np.exp(-v / heat) / heat, 0, np.inf)[0]
    added = rule.remainder(3, temperature=heat) - rule.remainder(3, temperature=0)
    assert added * N / (2 * SIGMA**2) == pytest.approx(P * cone)


def test_the_printed_remainders_of_the_nuclear_norm_and_of_chapter_three():
    rule = theory.nuclear_norm((N, P), SIGMA, (4, 6), tau=1.5)
    # (4.23), at rank 3 and Υ = 1/2.
    printed = 2 * rule.thesis_weight**2 * 2.5**2 * 3 / (1.5**2 * 0.5**2)
    assert rule.remainder(3, 0.5, temperature=0) == pytest.approx(printed)
    # Remark 4.3.2: the thesis's temperature is σ²/pn.
    assert rule.temperature * SIGMA**2 / N == pytest.approx(SIGMA**2 / (P * N))
    # At the largest α that is allowed, Φ(0) of (3.13) is 2β/n.
    terms = theory.log_prior(N, P, SIGMA).remainder_terms(np.zeros(P))
    assert terms["phi"] == pytest.approx(2 * 4 * SIGMA**2 / N)
