from decimal import Decimal, localcontext

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from scipy.spatial.distance import jensenshannon

from statespan.analysis import theory

demands = st.floats(0.1, 20)


def printed_equation_10(r, n, penalty):
    with localcontext(prec=700):
        r, n, penalty = map(Decimal, (r, n, penalty))
        total = r + n + penalty
        return float((total - (total**2 - 4 * penalty * r).sqrt()) / (2 * penalty))


@pytest.mark.parametrize(("r", "n", "best"), [(8, 2, 0.8), (2, 8, 0.2), (3, 3, 0.5), (0, 4, 0), (4, 0, 1)])
def test_without_volatility_the_optimum_is_the_inherited_share(r, n, best):
    assert theory.optimal_retention(r, n) == pytest.approx(best, abs=1e-15)


@pytest.mark.parametrize("volatility", [1e-300, 1e-17, 1e-12, 1e-8, 1e-3, 0.5, 1, 1e6, 1e200])
def test_the_optimum_keeps_every_digit_down_to_zero_volatility(volatility):
    exact = printed_equation_10(6, 2, 3 * volatility)
    assert theory.optimal_retention(6, 2, volatility, cost=3) == pytest.approx(exact, rel=1e-14, abs=0)


@given(demands, demands, st.floats(0, 1), demands)
def test_the_optimum_maximises_success_and_falls_with_volatility(r, n, volatility, cost):
    best = theory.optimal_retention(r, n, volatility, cost)
    grid = np.linspace(0, 1, 2001)
    assert abs(grid[theory.success_probability(grid, r, n, volatility, cost).argmax()] - best) < 1e-3
    assert theory.retention_gradient(best, r, n, volatility, cost) == pytest.approx(0, abs=1e-8)
    assert theory.optimal_retention(r, n, volatility + 0.1, cost) < best


def test_success_is_equation_8_and_arguments_broadcast():
    assert theory.success_probability(0.5, 2, 1, 0.5, 4) == pytest.approx(0.125 / np.e)
    assert theory.success_probability([0, 1], 0, 2).tolist() == [1, 0]
    assert theory.optimal_retention([1, 3], 1).tolist() == [0.5, 0.75]


@pytest.mark.parametrize("arguments", [(-1, 2), (1, np.nan), (1, 2, -0.1), (1, 2, 0.1, -1), (0, 0)])
def test_meaningless_demands_are_refused(arguments):
    with pytest.raises(ValueError, match=r"must be|all 0"):
        theory.optimal_retention(*arguments)


def test_the_resource_model_recovers_its_own_parameters():
    truth = theory.ResourceFit(4, 2, 9, {0.0: 0.9, 0.5: 0.7, 1.0: 0.6})
    retention, volatility = (x.ravel() for x in np.meshgrid(np.linspace(0, 1, 9), list(truth.peaks)))
    fit = theory.fit_resource_model(retention, volatility, truth.predict(retention, volatility))
    assert (fit.r, fit.n, fit.cost) == pytest.approx((4, 2, 9), rel=0.01)


def test_weighted_overlap_and_turnover():
    overlap = theory.weighted_overlap([[1, 0.5, 0, 1], [0, 0, 1, 0]], (0.1, 0.2, 0.3, 0.4))
    assert overlap == pytest.approx([0.6, 0.3])
    assert theory.turnover(overlap) == pytest.approx([0.4, 0.7])
    for weights in ((0.5, 0.5, 0.5, 0.5), (1.5, -0.5, 0, 0), (0.5, 0.5)):
        with pytest.raises(ValueError, match="weights"):
            theory.weighted_overlap([1, 1, 1, 1], weights)


def test_weights_follow_predictive_value():
    rng = np.random.default_rng(0)
    components = np.column_stack([rng.random((5000, 3)), np.ones(5000)])
    success = rng.random(5000) < components @ (0.2, 0.8, 0, 0)
    assert theory.fit_overlap_weights(components, success) == pytest.approx([0.2, 0.8, 0, 0], abs=0.05)
    assert theory.fit_overlap_weights(components, -components.sum(axis=1)) is None


def test_continuity_and_half_life():
    sliding = [set(range(start, start + 8)) for start in range(0, 10, 2)]
    assert theory.continuity_curve(sliding).tolist() == [1, 0.75, 0.5, 0.25, 0]
    assert theory.continuity_curve(sliding, theory.jaccard)[1] == 0.6
    assert theory.half_life(theory.continuity_curve(sliding)) == 2
    assert theory.half_life(theory.continuity_curve([{1}, {1}, {1}])) is None


def test_core_retention():
    assert theory.core_retention({1, 2, 3, 4}, {2, 3, 4, 9}) == 0.75
    assert theory.core_retention(set(), {1}) is None


def test_synergy_is_the_difference_of_log_losses():
    additive, joint = [[0.5, 0.5]] * 2, [[1, 0], [0, 1]]
    assert theory.synergy(additive, joint, [0, 1]) == pytest.approx(np.log(2))
    assert theory.synergy(additive, additive, [0, 1]) == 0


def test_causal_inheritance_is_the_mean_divergence():
    intact, ablated = np.random.default_rng(0).dirichlet(np.ones(4), (2, 6))
    expected = (jensenshannon(intact, ablated, base=2, axis=1) ** 2).mean()
    assert theory.causal_inheritance(intact, ablated) == pytest.approx(expected)
    assert theory.causal_inheritance(intact, intact) == 0
    assert theory.causal_inheritance([[1, 0]], [[0, 1]]) == 1
