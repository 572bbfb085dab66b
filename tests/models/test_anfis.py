import itertools

import numpy as np
import pandas as pd
import pytest
from anfis_toolbox.membership import BellMF
from anfis_toolbox.model import TSKANFIS
from anfis_toolbox.optim import HybridTrainer
from numpy.testing import assert_allclose, assert_array_equal
from scipy.special import softmax
from sklearn.utils.estimator_checks import parametrize_with_checks

from edgeproof.errors import InputError
from edgeproof.models.anfis import ANFISRegressor, check_rule_count, network
from edgeproof.models.anfis.bells import bell_grades
from edgeproof.models.anfis.learning import WAYS, AdaptiveStep
from edgeproof.models.anfis.rules import Rules, cluster_rules, grid_rules
from memory import peak_bytes


def problem(rows=120, inputs=2, seed=0):
    random = np.random.default_rng(seed)
    X = random.normal(size=(rows, inputs))
    y = np.sin(2 * X[:, 0]) * X[:, -1] + 0.1 * random.normal(size=rows)
    return 3 + X * np.arange(1, inputs + 1), 5 + 2 * y


def standard(values):
    return (values - values.mean(axis=0)) / values.std(axis=0)


def shares(X):
    return (X - X.min(axis=0)) / np.ptp(X, axis=0)


def plain_strengths(X, bells, table):
    c, a, b = bells
    log_grades = -np.log1p(np.abs((X[:, :, None] - c) / a) ** (2 * b))
    return softmax(log_grades[:, np.arange(X.shape[1]), table].sum(axis=2), axis=1)


def plain_design(X, bells, table):
    terms = np.column_stack([standard(X), np.ones(len(X))])
    strengths = plain_strengths(shares(X), bells, table)
    return np.hstack([strength[:, None] * terms for strength in strengths.T])


def plain_least_squares(design, y, ridge):
    size = design.shape[1]
    padded = np.vstack([design, np.sqrt(ridge) * np.eye(size)])
    return np.linalg.lstsq(padded, np.r_[y, np.zeros(size)])[0]


def finite_differences(function, at, nudge=1e-6):
    nudges = nudge * np.eye(at.size).reshape(-1, *at.shape)
    slopes = [(function(at + d) - function(at - d)) / (2 * nudge) for d in nudges]
    return np.reshape(slopes, at.shape)


def plain_fit(X, y, rules, learning, epochs, step, ridge):
    """Fitted values after each epoch, with too few epochs for the step to change."""
    bells, table, target = rules.bells, rules.table, standard(y)
    linear, fitted = np.zeros(len(table) * (X.shape[1] + 1)), []

    def error(bells, linear):
        return np.sum((plain_design(X, bells, table) @ linear - target) ** 2)

    def gradient(bells, linear):
        by_bells = finite_differences(lambda moved: error(moved, linear), bells)
        by_linear = finite_differences(lambda moved: error(bells, moved), linear)
        return by_bells, by_linear * (learning != "hybrid")

    for epoch in range(epochs):
        design = plain_design(X, bells, table)
        if learning == "hybrid" or (learning != "gradient" and epoch == 0):
            linear = plain_least_squares(design, target, ridge)
        fitted.append(y.mean() + y.std() * design @ linear)
        by_bells, by_linear = gradient(bells, linear)
        rate = step / np.sqrt(np.sum(by_bells**2) + np.sum(by_linear**2))
        bells, linear = bells - rate * by_bells, linear - rate * by_linear
    return np.array(fitted)


def mackey_glass():
    """Fourth-order Runge-Kutta in steps of 0.1, with x = 0 before time 0."""

    def rate(now, then):
        return 0.2 * then / (1 + then**10) - 0.1 * now

    x = [1.2]
    for i in range(11_230):
        early, late = (x[i - 170], x[i - 169]) if i >= 170 else (0, 0)
        k1 = rate(x[i], early)
        k2 = rate(x[i] + 0.05 * k1, (early + late) / 2)
        k3 = rate(x[i] + 0.05 * k2, (early + late) / 2)
        k4 = rate(x[i] + 0.1 * k3, late)
        x.append(x[i] + 0.1 * (k1 + 2 * k2 + 2 * k3 + k4) / 6)
    series, t = np.array(x[::10]), np.arange(118, 1118)
    return series[t[:, None] - [18, 12, 6, 0]], series[t + 6]


@parametrize_with_checks([ANFISRegressor(), ANFISRegressor(rules="subtractive", epochs=5)])
def test_scikit_learn_conventions(estimator, check):
    check(estimator)


@pytest.mark.parametrize("slope", [0.1, 1.0, 2.7, 40.0])
def test_bells_against_numpy(slope):
    x = np.r_[np.geomspace(1e-290, 1e290, 5_001), np.linspace(-3, 3, 5_000)]
    logs, grades = bell_grades(x[None], np.array([0, 1, slope]).reshape(3, 1, 1))
    assert_allclose(logs[0, 0], np.log(np.abs(x)), rtol=1e-15)
    with np.errstate(over="ignore"):
        assert_allclose(grades[0, 0], 1 / (1 + np.abs(x) ** (2 * slope)), rtol=1e-12, atol=1e-300)


def test_mackey_glass():
    X, y = mackey_glass()
    model = ANFISRegressor(epochs=500).fit(X[:500], y[:500])
    assert np.sqrt(np.mean((model.predict(X[500:]) - y[500:]) ** 2)) <= 0.010 * y.std()


@pytest.mark.parametrize("widths", [1e3, -1e3, 1e40])
@pytest.mark.parametrize("rules", ["grid", "subtractive"])
def test_far_from_every_centre(widths, rules):
    X, y = problem(inputs=4)
    model = ANFISRegressor(rules=rules, epochs=10).fit(X, y)
    far = np.vstack([X[0], X[0] + 2 * widths * model.widths_.max(axis=1)])
    strengths = model.firing_strengths(far)
    assert np.isfinite(model.predict(far)).all()
    assert_allclose(strengths.sum(axis=1), 1)
    bells = model.centres_, model.widths_, model.slopes_
    assert_allclose(strengths, plain_strengths(far, bells, model.rule_bells_), atol=1e-12)


@pytest.mark.parametrize("learning", WAYS)
@pytest.mark.parametrize("rules", ["grid", "subtractive"])
@pytest.mark.parametrize("constant", [0.0, 0.1, -1e18])
def test_a_constant_input(learning, rules, constant):
    X, y = problem()
    X = np.column_stack([X, np.full(len(X), constant)])
    model = ANFISRegressor(rules=rules, learning=learning, epochs=10).fit(X, y)
    assert np.isfinite(model.predict(X)).all()
    assert_allclose(model.firing_strengths(X).sum(axis=1), 1)
    assert model.training_errors_[-1] < y.std()


@pytest.mark.parametrize("learning", WAYS)
def test_a_constant_target(learning):
    X, _ = problem()
    assert_allclose(ANFISRegressor(learning=learning).fit(X, np.full(120, 0.1)).predict(X), 0.1)


@pytest.mark.parametrize("seed", range(10))
@pytest.mark.parametrize("rows", [20, 120, 5_000])
def test_collinear_inputs_with_a_ridge_lost_in_rounding(rows, seed):
    x = problem(rows, seed=seed)[0][:, 0]
    X = np.column_stack([x, x, x])
    assert_allclose(ANFISRegressor(ridge=1e-30, epochs=3).fit(X, x).predict(X), x, atol=1e-4)


def test_a_huge_grid_is_refused_before_allocation():
    X, y = problem(inputs=12)

    def refused():
        with pytest.raises(InputError, match=r"4\^12 rules, and the limit is 1,024"):
            ANFISRegressor(n_memberships=4).fit(X, y)

    assert peak_bytes(refused) < 1e6
    check_rule_count(10, 2)
    for inputs, memberships in (11, 2), (10**9, 2), (np.int64(64), np.int64(4)):
        with pytest.raises(InputError):
            check_rule_count(inputs, memberships)


@pytest.mark.parametrize(
    ("settings", "shape", "message"),
    [
        ({"learning": "hybird"}, (9, 2), "Did you mean 'hybrid'"),
        ({"rules": "tree"}, (9, 2), "grid, subtractive"),
        ({"epochs": 0}, (9, 2), "epochs"),
        ({"epochs": 2.5}, (9, 2), "epochs"),
        ({"step": np.nan}, (9, 2), "step"),
        ({"ridge": 0}, (9, 2), "ridge"),
        ({"n_memberships": 0}, (9, 2), "bells"),
        ({"rules": "subtractive", "radius": 0}, (9, 2), "above 0"),
        ({"rules": "subtractive", "radius": [1, 1, 1]}, (9, 2), "each of the 2 inputs"),
        ({"rules": "subtractive"}, (9, 101), "at most 100"),
        ({}, (5_000, 10), "4,096"),
        ({"learning": "sequential"}, (9, 10), "4,096"),
    ],
)
def test_bad_settings_are_refused(settings, shape, message):
    with pytest.raises(InputError, match=message):
        ANFISRegressor(**settings).fit(*problem(*shape))


@pytest.mark.parametrize("seed", range(4))
def test_gradient_against_finite_differences(seed):
    X, y = problem(60, 3, seed)
    random = np.random.default_rng(seed)
    start = grid_rules(3, 3) if seed % 2 else cluster_rules(shares(X), 0.4)
    bells, table = start.bells * random.uniform(0.8, 1.2, start.bells.shape), start.table
    linear = random.normal(size=(len(table), 4))
    (block,) = network.in_blocks(shares(X), standard(X), y)
    firing, by_bells = network.fire(Rules(bells, table), block), np.zeros(bells.shape)
    residuals = network.backward(Rules(bells, table), firing, linear, by_bells)

    def error(bells, linear):
        return np.sum((plain_design(X, bells, table) @ linear.ravel() - y) ** 2) / 2

    assert_allclose(by_bells, finite_differences(lambda b: error(b, linear), bells), 1e-5, 1e-5)
    by_linear = network.consequent_gradient(firing, residuals)
    assert_allclose(by_linear, finite_differences(lambda p: error(bells, p), linear), 1e-5, 1e-5)


@pytest.mark.parametrize("learning", ["hybrid", "gradient", "least-squares-then-gradient"])
@pytest.mark.parametrize("rules", ["grid", "subtractive"])
@pytest.mark.parametrize("rows", [15, 600])
def test_learning_against_longhand(learning, rules, rows):
    X, y = problem(rows)
    start = grid_rules(2, 3) if rules == "grid" else cluster_rules(shares(X), 0.2)
    settings = {"learning": learning, "epochs": 4, "step": 0.02, "ridge": 0.01}
    model = ANFISRegressor(3, rules, 0.2, **settings).fit(X, y)
    fitted = plain_fit(X, y, start, **settings)
    assert_allclose(model.predict(X), fitted[-1], atol=1e-5)
    assert_allclose(model.training_errors_, np.sqrt(np.mean((fitted - y) ** 2, axis=1)), 1e-5)


@pytest.mark.parametrize("ridge", [1e-8, 3.0])
@pytest.mark.parametrize("rows", [20, 1_200])
def test_sequential_least_squares_equals_batch(ridge, rows):
    X, y = problem(rows, 3)
    model = ANFISRegressor(learning="sequential", ridge=ridge).fit(X, y)
    start = grid_rules(3, 2)
    design = plain_design(X, start.bells, start.table)
    batch = y.mean() + y.std() * design @ plain_least_squares(design, standard(y), ridge)
    assert_allclose(model.predict(X), batch, atol=1e-8)
    assert model.step_sizes_.tolist() == [0]


@pytest.mark.parametrize("inputs", [1, 2, 6, 15])
def test_least_squares_on_few_and_many_inputs(inputs):
    X = np.random.default_rng(0).normal(size=(700, inputs))
    y = np.sin(X).sum(axis=1)
    model = ANFISRegressor(rules="subtractive", radius=0.3, epochs=1, ridge=0.1).fit(X, y)
    terms = np.column_stack([(X - X.mean(axis=0)) / X.std(axis=0), np.ones(len(X))])
    design = (model.firing_strengths(X)[:, :, None] * terms[:, None]).reshape(len(X), -1)
    fitted = design @ plain_least_squares(design, standard(y), 0.1)
    assert_allclose(model.predict(X), y.mean() + y.std() * fitted, atol=1e-8)


def test_one_epoch_against_anfis_toolbox():
    X, y = map(standard, problem(500, 4))
    bells = {
        f"x{i}": [BellMF(a=np.ptp(x) / 2, b=2, c=c) for c in (x.min(), x.max())]
        for i, x in enumerate(X.T)
    }
    peer = TSKANFIS(bells)
    loss, _ = HybridTrainer().train_step(peer, X, y[:, None], None)
    model = ANFISRegressor(epochs=1, ridge=1e-6).fit(X, y)  # the peer's fixed ridge
    assert_allclose(model.consequents_, peer.consequent_layer.parameters, rtol=1e-4, atol=1e-4)
    assert_allclose(model.training_errors_**2, [loss], rtol=1e-6)


@pytest.mark.parametrize(
    ("errors", "lengths"),
    [
        ([9, 8, 7, 6, 5, 4, 3, 2, 1], [1] * 4 + [1.1] * 4 + [1.21]),
        ([1, 2, 1, 2, 1, 2, 1, 2, 1], [1] * 4 + [0.9] * 4 + [0.81]),
        ([2, 1, 2, 1, 2, 1], [1] * 5 + [0.9]),
        ([9, 8, 7, 6, 7, 6, 5, 4, 3], [1] * 8 + [1.1]),
        ([1, 2, 3, 4, 5, 5, 5, 5, 5, 5], [1] * 10),
    ],
)
def test_the_step_rule(errors, lengths):
    step = AdaptiveStep(1.0)
    assert_allclose([step.after(error) for error in errors], lengths)


def test_the_bells_move_by_the_adapted_step():
    X, y = problem()
    before, after = (ANFISRegressor(epochs=n).fit(X, y) for n in (30, 31))
    span = np.ptp(X, axis=0)[:, None]
    moves = [
        (after.centres_ - before.centres_) / span,
        (after.widths_ - before.widths_) / span,
        after.slopes_ - before.slopes_,
    ]
    assert before.step_sizes_[-1] != 0.01
    assert_allclose(np.linalg.norm(moves), before.step_sizes_[-1])


def test_a_wild_step_leaves_bells_upright():
    X, y = problem()
    model = ANFISRegressor(step=50, epochs=20).fit(X, y)
    assert min(model.widths_.min(), model.slopes_.min()) > 0
    assert np.isfinite(model.predict(X)).all()


def test_checking_data_only_reports():
    (X, y), (X_check, y_check) = problem(), problem(700, seed=1)
    alone = ANFISRegressor().fit(X, y)
    checked = ANFISRegressor().fit(X, y, X_check, y_check)
    assert_array_equal(alone.predict(X_check), checked.predict(X_check))
    assert alone.checking_errors_.shape == (0,)
    for epochs in 1, 80:
        misses = ANFISRegressor(epochs=epochs).fit(X, y).predict(X_check) - y_check
        assert_allclose(checked.checking_errors_[epochs - 1], np.sqrt(np.mean(misses**2)))
    with pytest.raises(InputError, match="both"):
        ANFISRegressor().fit(X, y, X_check)


def test_firings_too_large_to_keep_give_the_same_fit(monkeypatch):
    X, y = problem(1_200)
    kept = ANFISRegressor(epochs=5).fit(X, y).predict(X)
    monkeypatch.setattr(network, "MOST_KEPT_VALUES", 0)
    assert_array_equal(ANFISRegressor(epochs=5).fit(X, y).predict(X), kept)


def test_a_forecast_does_not_depend_on_the_rows_beside_it():
    X, y = problem(600, 4)
    model = ANFISRegressor(epochs=5).fit(X, y)
    pieces = [model.predict(piece) for piece in np.split(X, [1, 2, 5, 18, 77])]
    assert_array_equal(np.concatenate(pieces), model.predict(X))


def test_units_do_not_matter():
    X, y = problem()
    plain = ANFISRegressor(epochs=10, ridge=1).fit(X, y).predict(X)
    moved = X * [1e-5, 1e4] + 1.3
    small = ANFISRegressor(epochs=10, ridge=1).fit(moved, y * 1e-4).predict(moved)
    assert_allclose(small * 1e4, plain, rtol=1e-6)


def test_attributes_describe_the_model_in_the_units_of_the_data():
    X, y = problem(inputs=3)
    model = ANFISRegressor(epochs=10).fit(X, y)
    grades = [model.memberships(i, x) for i, x in enumerate(X.T)]
    c, a, b = (values[1][:, None] for values in (model.centres_, model.widths_, model.slopes_))
    assert_allclose(grades[1], 1 / (1 + np.abs((X[:, 1] - c) / a) ** (2 * b)))
    products = np.prod(list(itertools.product(*grades)), axis=1)
    strengths = (products / products.sum(axis=0)).T
    assert_allclose(model.firing_strengths(X), strengths)
    proposals = np.column_stack([X, np.ones(len(X))]) @ model.consequents_.T
    assert_allclose(model.predict(X), (strengths * proposals).sum(axis=1))


def test_rules_read_as_sentences():
    x = np.linspace(0, 10, 50)
    model = ANFISRegressor(epochs=1).fit(pd.DataFrame({"gap": x}), 3 - 2 * x)
    assert model.rules_text().splitlines() == [
        "if gap is low (0 ± 5) then y = 3 - 2 * gap",
        "if gap is high (10 ± 5) then y = 3 - 2 * gap",
    ]
    assert model.rules_text(["move"]) == model.rules_text().replace("gap", "move")
    with pytest.raises(InputError, match="one name"):
        model.rules_text(["a", "b"])
