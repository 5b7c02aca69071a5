"""NEAR's operators, by hand-worked values and by their frequencies."""

from dataclasses import replace

import numpy as np
import pytest

from headstart.learners.near.genome import Genome, crossed, mutated, repaired, with_links, with_unit
from headstart.learners.near.species import Member, distance, speciate
from headstart.reservoir.network import Scaler, at_radius, spectral_radius

SCALER = Scaler([0], [1])


@pytest.fixture
def random():
    return np.random.default_rng(0)


def genome(w, fill=1.0, radius=0.8, density=0.5, outputs=2):
    w = np.array(w, float)
    return Genome(np.full((len(w), 2), fill), w, np.full((outputs, 2 + len(w)), fill), radius, density)


class Scripted:
    """A generator whose `random` gives these numbers, and then ones."""

    def __init__(self, *draws):
        self.draws = list(draws)

    def random(self, shape=None):
        return np.reshape(self.draws.pop(0), shape) if self.draws else np.ones(shape or ())


def test_founders_are_drawn_as_in_the_paper(random):
    founders = [Genome.fresh(3, 1, 2, random) for _ in range(3000)]
    assert (founders[0].w_in.shape, founders[0].w.shape, founders[0].w_out.shape) == ((1, 4), (1, 1), (2, 5))
    for name, low, high in ("radius", 0.55, 0.99), ("density", 0.05, 1), ("w_in", -1, 1), ("w_out", -1, 1):
        quartiles = np.quantile([getattr(founder, name) for founder in founders], [0, 0.25, 0.5, 1])
        np.testing.assert_allclose((quartiles - low) / (high - low), [0, 0.25, 0.5, 1], atol=0.03)
    assert np.mean([founder.w.any() for founder in founders]) == pytest.approx(0.525, abs=0.03)


def test_the_network_has_the_genomes_radius_and_gives_the_genome_back():
    original = genome([[0, 8], [2, 0]])  # eigenvalues 4 and -4
    network = original.network(SCALER)
    np.testing.assert_allclose(network.w, [[0, 1.6], [0.4, 0]], rtol=1e-6)
    back = Genome.of(network)
    np.testing.assert_allclose(back.w, original.w, rtol=1e-6)
    assert (back.radius, back.density) == (0.8, 0.5)


@pytest.mark.parametrize("w", [[[0, 0], [0, 0]], [[-0.3]], [[0, 3], [0, 0]], [[0, 3], [0.1, 0.2]], np.zeros((0, 0))])
def test_a_network_from_elsewhere_keeps_its_behaviour_as_a_genome(w):
    network = replace(genome(w).network(SCALER), genes=None)
    np.testing.assert_allclose(Genome.of(network).network(SCALER).weights, network.weights, rtol=1e-5)


def test_reservoirs_without_loops_stay_small_when_scaled(random):
    assert at_radius(np.array([[-4.0]]), 0.5) == -0.5 and at_radius(np.zeros((0, 0)), 0.5).size == 0
    for units in [1, 2, 3, 5, 8, 16] * 20:
        order = random.permutation(units)
        w = np.triu(random.uniform(-1, 1, (units, units)), 1)[np.ix_(order, order)]
        np.testing.assert_array_equal(at_radius(w, 0.9), 0.9 * w)
    nilpotent = np.array([[5.0, -3, 2], [15, -9, 6], [10, -6, 4]])  # eigvals finds a radius just above 0
    assert 0 < spectral_radius(nilpotent) < 1e-3
    np.testing.assert_array_equal(at_radius(nilpotent, 0.9), 0.9 * nilpotent)


def test_a_mutation_by_hand():
    start = Genome(np.array([[0.5, 99.5]]), np.array([[0.4]]), np.array([[3.0, -3, 3]]), 0.8, 0.5)
    # The rows: whether to perturb, by how much, whether to replace, by what, and the share of the room left.
    w_in = [[0.79, 0], [0.75, 1], [0.5, 1], [0, 0], [0, 0.5]]
    w_out = [[0.8, 0, 0], [1, 0, 0], [1, 1, 0.49], [0, 0, 0.75], [0, 0, 0]]
    child = mutated(start, 2, Scripted(w_in, [0, 0.25, 1, 0], w_out))
    np.testing.assert_allclose(child.w_in, [[1.5, 99.75]])
    np.testing.assert_allclose(child.w, [[-0.1]])
    np.testing.assert_allclose(child.w_out, [[3, -5, 1.5]])
    assert (child.radius, child.density) == (0.8, 0.5)


def test_each_change_to_the_reservoir_leans_against_its_running_sum():
    # The sum is 0.2, then -0.3; the second link makes it 0.7 and is then replaced, leaving -0.8.
    links = [[0, 0.5, 1, 0], [0, 1, 0, 0.6], [1, 0, 0, 0.9]]
    child = mutated(genome([[0.4, -0.1], [0, -0.1]]), 1, Scripted(np.ones((5, 2, 2)), links))
    np.testing.assert_allclose(child.w, [[-0.1, -0.6], [0, 0.9]])


def test_mutations_have_the_papers_frequencies(random):
    start = genome([[0.5]], fill=50.0)
    children = [mutated(start, 1, random) for _ in range(4000)]
    w_in = np.array([child.w_in for child in children])
    assert np.mean(np.abs(w_in) <= 1) == pytest.approx(0.5, abs=0.02)
    assert np.mean(w_in == 50) == pytest.approx(0.1, abs=0.015)
    for name, step, low, high in ("radius", 0.1, 0.55, 0.99), ("density", 0.15, 0.05, 1):
        values = np.array([getattr(child, name) for child in children])
        moves = np.abs(values - getattr(start, name))
        assert np.mean(moves > 0) == pytest.approx(0.05, abs=0.012) and low <= values.min() < values.max() <= high
        assert np.mean(moves > step) == pytest.approx(0.025 * (1 - 2 * step / (high - low)), abs=0.006)


def test_weights_stay_bounded_and_links_stay_where_they_are(random):
    child = start = genome([[99, 0], [-99, 99]], fill=99.0)
    for _ in range(300):
        child = mutated(child, 100, random)
        assert max(np.abs(child.w).max(), np.abs(child.w_in).max()) <= 100
        np.testing.assert_array_equal(child.w != 0, start.w != 0)


def test_a_new_unit_hears_the_inputs_and_changes_nothing_yet(random):
    child = with_unit(genome([[0.5]]), random)
    np.testing.assert_array_equal(child.w, [[0.5, 0], [0, 0]])
    np.testing.assert_array_equal(child.w_out, [[1, 1, 1, 0]] * 2)
    assert (child.w_in[0] == 1).all() and child.w_in[1].all() and np.abs(child.w_in[1]).max() < 1


@pytest.mark.parametrize("sign", [-1, 1])
def test_a_new_link_fills_an_empty_cell_against_the_sum(random, sign):
    start = genome([[5 * sign, 0], [0, 0]])
    added = np.array([with_links(start, 1, random).w - start.w for _ in range(50)]).reshape(50, 4) * -sign
    assert (np.count_nonzero(added, axis=1) == 1).all() and 0 <= added.min() < added.max() < 1
    assert added.any(0).tolist() == [False, True, True, True]
    assert with_links(genome([[1]]), 1, random).w == 1


@pytest.mark.parametrize(
    ("units", "links", "density", "after"),
    [(3, 9, 0.4, 4), (3, 1, 0.4, 3), (3, 4, 0.4, 4), (2, 3, 0.05, 3), (2, 0, 0.2, 0), (1, 0, 1, 0), (4, 0, 1, 16)],
)
def test_repair_rounds_when_removing_and_floors_when_adding(random, units, links, density, after):
    start = genome((np.arange(units * units) < links).reshape(units, units) * 7, density=density)
    w = repaired(start, random).w
    assert np.count_nonzero(w) == after and np.count_nonzero(w == 7) == min(links, after)


def test_crossover_blends_what_is_shared_and_keeps_the_templates_rest(random):
    large = genome([[2, 0, 5], [6, 0, 0], [0, 7, 0]], fill=2.0)
    small = genome([[4, 3], [0, 0]], fill=4.0, radius=0.6, density=0.1)
    children = [crossed(large, small, small, random) for _ in range(1000)]
    for child in children[:20]:
        np.testing.assert_array_equal(child.w.ravel()[1:], [3, 5, 6, 0, 0, 0, 7, 0])
        assert (child.w_in[2] == 2).all() and (child.w_out[:, 4] == 2).all()
        assert (child.radius, child.density) == (0.6, 0.1)
    for blend in zip(*[(child.w[0, 0], child.w_in[1, 1], child.w_out[1, 3]) for child in children], strict=True):
        np.testing.assert_allclose([blend.count(value) / 1000 for value in (2, 3, 4)], [0.25, 0.5, 0.25], atol=0.05)
    assert crossed(small, large, large, random).units == 2
    assert large.w[0, 1] == 0 and (large.w_in == 2).all()


def test_distance_by_hand():
    assert genome([[1, 0], [0, 0]], density=0.9).traits() == (2, 0.25, 0.8)
    assert distance((3, 0.25, 0.6), (2, 0.5, 0.8)) == pytest.approx(0.5 + 0.5 + 0.125)
    assert distance((1, 1.0, 0.8), (1, 0.0, 0.8)) == 0


def members(*pairs):
    return [Member(genome(np.ones((units, units))), fitness) for units, fitness in pairs]


def test_a_genome_joins_the_first_species_within_the_threshold():
    species = speciate([], members((1, -8), (3, -5), (2, -2), (6, -6), (7, -6)), threshold=1, patience=15, zero=-10)
    assert [[member.genome.units for member in group.members] for group in species] == [[7], [2, 1], [3, 6]]
    assert [group.record for group in species] == [4, 2.5, 2.25]
    assert [group.founder[0] for group in species] == [7, 1, 3]


def test_a_species_is_dissolved_after_more_than_15_stagnant_generations():
    species, founders = speciate([], members((1, 5)), 1, 15, 0), []
    for _ in range(17):
        species = speciate(species, members((2, 5)), 1, 15, 0)
        founders.append(species[0].founder[0])
    assert founders == [1] * 16 + [2]
