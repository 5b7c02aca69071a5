"""How the actor-critic goes on from a source: its critic, its guard, and its fall back on a fresh start."""

from dataclasses import replace

import numpy as np
import pytest
from gymnasium import spaces
from methods.carts import GOOD, HARMFUL, Cart, Rewired, Switched, score, source, trained, transferred
from reservoir.toys import random_network

from headstart.learners.actor_critic import warm_start
from headstart.learners.actor_critic.carrying import carried_practice
from headstart.learners.actor_critic.guard import START, Guarded
from headstart.learners.actor_critic.ranking import Candidate
from headstart.learners.actor_critic.training import Training
from headstart.learners.base import Setting
from headstart.mappings.mapping import Copy, Link, Mapping
from headstart.methods.auto import auto
from headstart.methods.context import TransferContext
from headstart.methods.selection import USELESS
from headstart.reservoir.network import Scaler
from headstart.reservoir.practice import ACTED, CUT, TERMINAL, Practice
from headstart.rollout.random_play import warm_up
from headstart.tasks.resolve import resolve

UNDONE = Mapping(
    (Copy((Link("obs[2]", "obs[0]", 1, -5), Link("obs[1]", "obs[1]", 0.01)), (Link("action", "action", 10),)),)
)


def first_layer(policy, inputs, level):
    """The sums of the critics' first layers, at an episode's first step."""
    critic = policy.critic
    return critic["bias"] + critic["inputs"] @ policy.scaler.scaled(np.array(inputs)) + critic["levels"][..., 0] * level


def test_the_critic_is_carried_along_the_mapping():
    old = trained()
    new = transferred(old, Rewired, 400, "actor-critic", method="mapping", mapping=UNDONE).policy
    np.testing.assert_allclose(first_layer(new, [7, -20, 5.5], 0.3), first_layer(old, [0.5, -0.2], 0.3), atol=1e-4)
    assert all(np.array_equal(new.critic[name], old.critic[name]) for name in ("hidden", "value", "scale"))


def carried(old, task, mapping):
    task = resolve(task)
    transitions = warm_up(task, 0, 200)
    start = TransferContext(old, task, 0, None, Scaler.declared(task), transitions).wired("mapping", mapping)
    practice = carried_practice(start, Setting(task, transitions, 0, None, True, None, None))
    return practice, practice.inputs / start.network.scaler.gain + start.network.scaler.centre


def test_the_sources_steps_are_carried_along_the_mapping():
    old = trained()
    new, (noise, speed, position) = (found := carried(old, Rewired, UNDONE))[0], found[1].T
    acted = np.flatnonzero(new.status == ACTED)
    assert len(acted) == 1500 and 0.7 < noise.std() < 1.3
    np.testing.assert_allclose(position[acted + 1], position[acted] + speed[acted] / 1000, atol=0.01)
    np.testing.assert_allclose(speed[acted + 1], 0.9 * speed[acted] + 20 * new.levels[acted, 0], atol=0.3)
    np.testing.assert_allclose(new.rewards[acted], -abs(position - 5 + speed / 100)[acted + 1], atol=0.01)


def test_carried_steps_change_the_kind_of_their_actions():
    old, (_, right, left) = trained(), resolve(Switched).interface.actions
    inputs, (push,) = tuple(map(Link, old.interface.inputs, old.interface.inputs)), old.interface.actions
    links = Link(right, push, 1), Link(left, push, -1)
    choices = carried(old, Switched, Mapping((Copy(inputs, links),)))[0]
    assert np.array_equal(choices.levels @ [0, 1, -1], old.practice.levels[:, 0].round()) and choices.allowed.all()

    switched = replace(source([[0, 0]] * 3, Switched), practice=choices)
    links = Link(push, right, 0.5), Link(push, left, -1)
    assert np.array_equal(
        carried(switched, Cart, Mapping((Copy(inputs, links),)))[0].levels[:, 0], choices.levels @ [0, 0.5, -1]
    )


class Braked(Switched):
    action_space = spaces.Discrete(2)


def test_steps_that_the_target_could_not_take_are_cut_and_some_action_is_always_allowed():
    old, (left, right) = source([[0, 0]] * 3, Switched), resolve(Braked).interface.actions
    allowed = np.array([[1, 0, 0], [1, 1, 0], [1, 1, 1], [1, 1, 1]])
    old = replace(old, practice=Practice(np.zeros((4, 2)), np.eye(4, 3), allowed, np.zeros(4), np.r_[1, 1, 1, 2]))
    links = Link(right, old.interface.actions[1]), Link(left, old.interface.actions[2], offset=1.5)
    new = carried(old, Braked, Mapping((Copy((), links),)))[0]
    assert new.status.tolist() == [CUT, ACTED, ACTED, TERMINAL]
    assert new.levels[1:3].tolist() == [[0, 1], [1, 0]] and new.allowed.tolist() == [[1, 1], [0, 1], [1, 1], [1, 1]]

    old = trained()
    new = carried(old, Cart, Mapping((Copy((), (Link("action", "action", 2),)),)))[0]
    assert 0.5 < abs(old.practice.levels[new.status == ACTED]).max() < 0.61
    assert abs(new.levels).max() == 1


def test_an_interrupted_transfer_resumes_to_the_same_policy(tmp_path, monkeypatch):
    def interrupt(done, total):
        if done > 1000:
            raise KeyboardInterrupt

    monkeypatch.setattr(warm_start, "WAIT", 200)
    options = {"task": Rewired, "steps": 1200, "learner": "actor-critic", "method": "mapping", "mapping": UNDONE}
    with pytest.raises(KeyboardInterrupt):
        transferred(trained(), output=tmp_path / "run.npz", progress=interrupt, **options)
    resumed = transferred(trained(), output=tmp_path / "run.npz", **options)
    assert resumed.policy.stored().digest() == transferred(trained(), **options).policy.stored().digest()


def test_a_source_without_a_critic_gets_one_before_its_actor_moves(monkeypatch):
    counts, episode = {}, warm_start.FineTuning.episode

    def watched(self, env):
        counts[self.budget.spent] = self.agent.counts.tolist()
        return episode(self, env)

    monkeypatch.setattr(warm_start.FineTuning, "episode", watched)
    monkeypatch.setattr(warm_start, "FRESH_WAIT", 400)
    transferred(source(GOOD), Cart, 1000, "actor-critic")
    critics, actor = counts[max(step for step in counts if step <= 250 + 400)]
    assert critics > 400 and actor == 0 < counts[max(counts)][1]


def test_a_source_that_holds_learning_back_gives_way(monkeypatch):
    monkeypatch.setattr(warm_start, "FRESH_WAIT", 0)
    monkeypatch.setattr(warm_start, "PATIENCE", 600)
    monkeypatch.setattr(warm_start, "TRIES", 3)
    stuck = source([0, 0], bias=1000)  # so far into its limit that no gradient is left
    run = transferred(stuck, Cart, 2400, "actor-critic", method="mapping")
    assert warm_start.ABANDONED in run.notes and score(run.policy) > -10


class Flywheel(Cart):
    """A push moves it at once, and then it drifts back. The cart's policy beats random play here."""

    def step(self, action):
        x, v = self.state
        self.state = np.array([0.2 * x + 0.3 * self.push(action), -0.5 * v + self.np_random.normal(0, 0.05)])
        self.clock += 1
        return self.sensed(), -abs(self.state[0]), False, self.clock == self.length, {}


def test_learning_begins_afresh_beside_a_source_from_an_unlike_task():
    run = transferred(source([-0.5, 0]), Flywheel, 1200, "actor-critic")
    assert warm_start.FOREIGN in run.notes
    assert warm_start.FOREIGN not in transferred(trained(), lambda: Cart(gravity=1), 1200, "actor-critic").notes


def test_the_steps_of_a_useless_source_neither_teach_nor_age_the_learner(monkeypatch):
    seen, episode = [], Training.episode

    def watched(self, env):
        seen.append((self.budget.spent, self.steps, len(self.replay.steps)))
        return episode(self, env)

    monkeypatch.setattr(Training, "episode", watched)
    assert USELESS in transferred(source(HARMFUL), Cart, 800, "actor-critic").notes
    spent, steps, buffered = seen[0]
    assert spent > steps == buffered == 200


def test_a_task_that_shows_nothing_is_not_unlike_itself():
    blind = type("Blind", (Cart,), {"sensed": lambda self: np.zeros(2)})
    old, task = source(GOOD, blind), resolve(blind)
    (start,) = auto(TransferContext(old, task, 0, None, old.scaler, warm_up(task, 0, 200)))
    assert not start.foreign


@pytest.mark.parametrize("method", ["reservoir", "random-reservoir"])
def test_a_reservoir_becomes_the_memory(method):
    old = source(GOOD)
    old = replace(old, network=random_network(old.interface, 3))
    network = transferred(old, Cart, 400, "actor-critic", method=method).policy.network
    assert np.array_equal(network.w[:3, :3], old.network.w) == (method == "reservoir")
    assert np.abs(np.linalg.eigvals(network.w[:3, :3])).max() == pytest.approx(0.8, rel=1e-4)
    assert network.w_in[:3].all() and network.w[3:, :3].all()


def test_a_source_without_a_reservoir_says_so():
    assert any("carries nothing" in note for note in transferred(trained(), steps=400, method="reservoir").notes)


def guarded(start, other, paired=True):
    """After the start and one other have had those returns. Random play scores 0."""
    ranking, candidate = Guarded(Candidate(START, None, {}), [] if paired else start, 0), Candidate(0, None, {})
    for episode, value in enumerate(start * paired):
        ranking.episode = episode
        ranking.tell(ranking.start, value)
    for value in other:
        ranking.tell(candidate, value)
    return ranking


@pytest.mark.parametrize(
    ("start", "other", "paired", "winner"),
    [
        ([100], [200], True, 0),
        ([100], [200], False, START),
        ([100] * 3, [200], False, 0),
        ([100], [110], True, START),
        ([100] * 2, [110] * 2, True, 0),
        ([100] * 5, [100] * 5, True, START),
        ([0, 100, 200] * 2, [30, 130, 230] * 2, True, 0),
        ([0, 100, 200] * 2, [30, 130, 230] * 2, False, START),
        ([0, 200, 200], [150], True, START),
    ],
)
def test_a_smaller_or_noisier_lead_needs_more_episodes_or_the_same_ones(start, other, paired, winner):
    assert guarded(start, other, paired).best().number == winner


@pytest.mark.parametrize(
    ("returns", "stalled"), [([50, 40, 40, 50], True), ([20, 30, 50, 60], False), ([104] * 4, True)]
)
def test_a_start_is_not_abandoned_while_learning_recovers(returns, stalled):
    ranking = guarded([100], [], paired=False)
    for number, value in enumerate(returns):
        ranking.tell(Candidate(number, None, {}), value)
    assert ranking.stalled() == stalled


@pytest.mark.parametrize(("later", "winner"), [([60, 70], 0), ([20, 20, 20], START)])
def test_a_policy_that_has_won_keeps_its_place_while_it_is_ahead(later, winner):
    assert guarded([100], [200, *later]).best().number == winner


def test_the_start_plays_the_episode_of_one_that_is_ahead():
    assert guarded([100], [90], paired=False).doubtful() is None
    ranking = guarded([100], [90, 130])
    assert (ranking.doubtful().number, ranking.episode) == (START, 1)
