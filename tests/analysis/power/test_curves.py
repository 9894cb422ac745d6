from dataclasses import dataclass

import numpy as np
import pytest
from scipy import stats

from statespan.analysis.planning.power.curves import Curve
from statespan.analysis.planning.power.search import Search, find_curves
from statespan.workers import Workers


@dataclass(frozen=True)
class TTest:
    d: float
    ceiling: float = 1

    def detects(self, size, trials, rng):
        sample = rng.normal(self.d, 1, size)
        t = sample.mean() / sample.std(ddof=1) * size**0.5
        return t > stats.t.isf(0.05, size - 1) and rng.random() < self.ceiling


def curve_of(population, studies=800, ceiling=None):
    return find_curves([Search(population, 1, Curve(5, 120, ceiling), studies, (0,))], 0.9, Workers())[0]


def test_the_curve_is_that_of_the_t_test():
    curve = curve_of(TTest(0.5), ceiling=1)
    exact = stats.nct.sf(stats.t.isf(0.05, curve.grid - 1), curve.grid - 1, 0.5 * np.sqrt(curve.grid))
    assert curve.band[0] == pytest.approx(exact, abs=0.06)
    size, least, most = curve.size_for(0.9)
    assert least <= 36 <= most
    assert size == pytest.approx(36, abs=5)


@pytest.mark.parametrize(("untied", "d"), [(0.9, 1.1), (0.85, 1), (0.9, 0.9)])
def test_the_curve_follows_a_sign_test_whose_power_starts_abruptly(untied, d):
    sizes = np.array([6, 7, 8, 9, 10, 12, 14, 16, 20])
    # Six units must be untied, and a z test must pass too. A z test's curve alone is 8 to 12 points off.
    exact = stats.binom.sf(5, sizes, untied) * stats.norm.cdf(d * np.sqrt(sizes) - 1.96)
    detected = np.arange(0.5, 200) < 200 * exact[:, None]
    curve = Curve(6, 60, 1).extended(np.repeat(sizes, 200), detected.ravel())
    assert [curve.at(size)[0] for size in sizes] == pytest.approx(exact, abs=0.035)


@pytest.mark.parametrize("claimed", [None, 1])
def test_a_curve_that_levels_off_names_no_size_whatever_was_expected(claimed):
    curve = curve_of(TTest(1, ceiling=0.75), ceiling=claimed)
    assert curve.size_for(0.9) == (None, None, None)
    assert curve.at(120)[0] == pytest.approx(0.75, abs=0.06)


def test_with_no_effect_power_is_alpha_at_every_size():
    assert curve_of(TTest(0), ceiling=1).band[0] == pytest.approx(0.05, abs=0.04)


def test_a_certain_effect_takes_the_fewest_and_fewer_have_no_power():
    curve = curve_of(TTest(10), studies=60)
    assert curve.size_for(0.9)[0] == 5
    assert curve.at(4)[0] == 0
