import numpy as np
import pytest
from scipy import stats

from headstart.study import statistics

SHAPES = {
    "normal": lambda random, size: random.normal(size=size),
    "skewed": lambda random, size: -random.lognormal(size=size),
    "constant": lambda random, size: np.full(size, -0.1),
    "censored": lambda random, size: np.minimum(random.exponential(size=size), 0.7),
}


def verdicts(method, scratch, methods=1, look=1):
    return statistics.direction(*statistics.interval(method, scratch, statistics.level(methods, look)))


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seeds", [5, 10, 20])
@pytest.mark.parametrize("methods", [1, 3])
def test_false_verdicts_are_rare(shape, seeds, methods):
    scratch, *others = SHAPES[shape](np.random.default_rng(0), (methods + 1, 5000, seeds))
    assert np.any([verdicts(method, scratch, methods) for method in others], axis=0).mean() <= 0.06


def test_equal_means_with_unequal_shapes_fool_it_far_less_than_welch():
    random = np.random.default_rng(0)
    method, scratch = random.normal(0, 0.1, (5000, 10)), 1 - random.exponential(size=(5000, 10))
    assert (stats.ttest_ind(method, scratch, axis=1, equal_var=False).pvalue < 0.05).mean() > 0.09
    assert (verdicts(method, scratch) != 0).mean() < 0.06


def test_looking_again_stays_honest():
    method, scratch = np.random.default_rng(0).normal(size=(2, 10_000, 40))
    found = [verdicts(method[:, :n], scratch[:, :n], look=look) for look, n in enumerate((5, 10, 20, 40), 1)]
    assert np.any(found, axis=0).mean() < 0.06


def test_a_clear_gain_is_found():
    method, scratch = np.random.default_rng(0).normal(size=(2, 2000, 10))
    assert (verdicts(method + 2, scratch) == 1).mean() > 0.95


def test_arms_of_one_shape_get_welchs_interval():
    scratch = np.array([1.0, 2, 4, 8, 9])
    expected = stats.ttest_ind(scratch + 3, scratch, equal_var=False).confidence_interval()
    assert statistics.interval(scratch + 3, scratch, 0.05) == pytest.approx(expected)


def test_one_disastrous_run_does_not_hide_a_clean_sweep():
    method, scratch = np.arange(20.0, 30), np.array([-1e4, *range(9)])
    assert statistics.interval(method, scratch, 0.05)[0] == pytest.approx(20 - 8, abs=1e-3)


@pytest.mark.parametrize("pairs", [7, 10, 13])
def test_the_paired_interval_ends_where_scipys_sign_flip_test_turns(pairs):
    gains = np.random.default_rng(pairs).lognormal(size=pairs)

    def p_value(shift):
        return stats.permutation_test((gains - shift,), np.mean, permutation_type="samples", n_resamples=np.inf).pvalue

    low, high = statistics.paired_interval(gains, np.zeros(pairs), 0.05)
    assert p_value(low - 1e-6) <= 0.05 < p_value(low + 1e-6)
    assert p_value(high + 1e-6) <= 0.05 < p_value(high - 1e-6)


@pytest.mark.parametrize("shape", SHAPES)
@pytest.mark.parametrize("seeds", [5, 10])
def test_false_paired_verdicts_are_rare(shape, seeds):
    studies = SHAPES[shape](np.random.default_rng(0), (1500, 2, seeds))
    assert np.mean([statistics.direction(*statistics.paired_interval(*arms, 0.05)) != 0 for arms in studies]) <= 0.06


def test_rounding_is_no_difference():
    assert verdicts(np.full(10, 0.1 + 0.2), np.full(10, 0.3)) == 0


def test_seeds_to_settle_matches_the_textbook_sample_size():
    scratch = stats.zscore(np.arange(10.0), ddof=1)
    assert statistics.seeds_to_settle(scratch + 0.5, scratch, 0.05) == pytest.approx(64, abs=2)
    assert statistics.seeds_to_settle(scratch, scratch, 0.05) is None


def test_robust_summaries_match_scipy():
    method, scratch = np.random.default_rng(0).integers(6, size=(2, 11)).astype(float)
    assert statistics.interquartile_mean(method) == pytest.approx(stats.trim_mean(method, 0.25))
    expected = stats.mannwhitneyu(method, scratch).statistic / 11**2
    assert statistics.probability_of_improvement(method, scratch) == pytest.approx(expected)
