"""The actor-critic against RLtools, SBX and Stable-Baselines3: CPU time until the greedy policy reaches a score.

Every learner is tested at the same steps, on the same episodes of Gymnasium's own environment. Tests and compiling
cost nobody anything. Name peers (rltools, sbx, stable_baselines3), `update` or `overhead` to run only those.
"""

import argparse
import functools
import itertools
import math
import resource
import statistics
import sys
import time
from unittest import mock

import gymnasium
from measure import one_core, ratio_row, row, timed

import headstart as hs
from headstart.core.streams import stream
from headstart.learners.actor_critic.agent import Agent
from headstart.learners.actor_critic.memory import Memory
from headstart.learners.actor_critic.replay import Replay
from headstart.learners.actor_critic.rules import ENOUGH_SIGNALS, Traits, rules_for
from headstart.learners.budget import Budget, grid
from headstart.reservoir.policy import ReservoirPolicy
from headstart.rollout.random_play import warm_up
from headstart.tasks.resolve import resolve

LEVELS = {"Pendulum-v1": -200, "LunarLanderContinuous-v3": 200, "Hopper-v5": 2000}
# Each one's name, its cap as a multiple of our time, and its seeds.
PEERS = {"rltools": ("RLtools", 2.5, 3), "sbx": ("SBX", 11, 1), "stable_baselines3": ("Stable-Baselines3", 31, 1)}
MOST_STEPS, TESTS, FIRST_TEST, FIRST_SEED = 400_000, 10, 10**6, 2000
CHUNK = 50  # steps

train = functools.partial(hs.train, learner="actor-critic", workers=1)


class Passed(BaseException):
    """Ends a run."""


def passes(name, act, reset=lambda: None):
    """Is the mean return at the level? The test is given up once it is far behind."""
    env, level, lead = gymnasium.make(name), LEVELS[name], 0.0
    for episode in range(TESTS):
        observation, over = env.reset(seed=FIRST_TEST + episode)[0], False
        reset()
        while not over:
            observation, reward, terminated, truncated, _ = env.step(act(observation))
            lead, over = lead + reward, terminated or truncated
        lead -= level
        if lead < -2 * abs(level):
            break
    return lead >= 0


def points():
    return itertools.takewhile(lambda steps: steps <= MOST_STEPS, grid())


@functools.cache
def ours(name, seed):
    """The seconds and steps from the call of `train` until the policy that it would hand over passes."""
    blank, waiting, spend = train(name, steps=100).policy, list(points()), Budget.spend
    began = time.process_time()

    def spend_and_test(budget, steps, finished=0):
        nonlocal began
        spend(budget, steps, finished)
        if waiting and budget.spent >= waiting[0]:
            policy = ReservoirPolicy(blank.interface, budget.best, blank.transitions, ())
            seconds, passed = timed(passes, name, policy.act, policy.reset)
            began += seconds
            if passed:
                raise Passed
            del waiting[0]

    try:
        with mock.patch.object(Budget, "spend", spend_and_test):
            train(name, steps=MOST_STEPS, seed=seed)
    except Passed:
        return time.process_time() - began, waiting[0]
    return math.inf, MOST_STEPS


def theirs(peer, name, seed, cap):
    """The same for a peer, or the cap in seconds."""
    if peer == "rltools":
        from peer_rltools import learner
    else:
        import peer_sb3

        learner = functools.partial(peer_sb3.learner, peer)
    learn, act = learner(name, seed)
    chunks, waiting = [], set(points())
    while True:
        chunks.append(timed(learn, CHUNK)[0])
        counted = sorted(chunks)[:-2] if peer == "sbx" else chunks  # JAX compiles in at most two chunks
        spent, done = sum(counted), CHUNK * len(chunks)
        if spent >= cap or done >= MOST_STEPS or (done in waiting and passes(name, act)):
            return min(spent, cap), done


def race(peer, name, seeds):
    """Medians over the seeds."""
    title, times, usual = PEERS[peer]
    own = [ours(name, FIRST_SEED + i) for i in range(seeds or 3)]
    seconds, steps = map(statistics.median, zip(*own, strict=True))
    cap, seeds, results = times * seconds, seeds or usual, []
    while len(results) < seeds and sum(spent >= cap for spent, _ in results) <= seeds / 2:  # or the median is the cap
        results.append(theirs(peer, name, FIRST_SEED + len(results), cap))
    other, used = map(statistics.median, zip(*results, strict=True))
    work, result = f"{name} to {LEVELS[name]:,}", f"{title}: {other:.3g} s, {used:,.0f} steps"
    ratio_row(work, f"{seconds:.2g} s, {steps:,.0f} steps", result, other / seconds, bound=other >= cap)


def update(name="Pendulum-v1", count=5000):
    """One update of the actor and both critics, with a batch of 64 and layers of 64."""
    import peer_rltools

    task, network, rng = resolve(name), train(name, steps=100).policy.network, stream(0)
    replay = Replay(task.interface, network.scaler, Memory.of(network))
    replay.extend(warm_up(task, 0, 1000))
    rules = rules_for(task, Traits(0.0, ENOUGH_SIGNALS), 0)._replace(actor_every=1)
    seconds = timed(Agent(replay, 64, 64, rng).update, rules, count, rng)[0] / count
    sizes = {"ACTOR_BATCH_SIZE": 64, "CRITIC_BATCH_SIZE": 64, "ACTOR_NUM_LAYERS": 2}
    learners = [peer_rltools.learner(name, seed, **sizes)[0] for seed in range(10)]
    acting = statistics.median(timed(learn, 60)[0] for learn in learners) / 60  # none learns until it has a batch
    other = timed(learners[0], count)[0] / count - acting
    ratio_row("One update", f"{seconds * 1e6:.0f} µs", f"RLtools: {other * 1e6:.0f} µs", other / seconds)


class Clocked(gymnasium.Wrapper):
    """Adds up the time that all its instances take to step."""

    seconds = 0.0

    def step(self, action):
        seconds, result = timed(self.env.step, action)
        Clocked.seconds += seconds
        return result


def overhead(steps, name="Hopper-v5"):
    """A whole call of `train`, with its held-out tests."""
    seconds, _ = timed(train, lambda: Clocked(gymnasium.make(name)), steps=steps)
    peak = resource.getrusage(resource.RUSAGE_SELF).ru_maxrss / (1e6 if sys.platform == "darwin" else 1e3)
    work, own = f"{steps:,} steps of {name}", f"the environment's own steps: {Clocked.seconds:.3g} s"
    row(work, f"{seconds:.3g} s, {peak:.0f} MB", own, f"{seconds - Clocked.seconds:.3g} s more")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*PEERS, "update", "overhead"])
    parser.add_argument("--tasks", nargs="+", default=LEVELS, choices=LEVELS)
    parser.add_argument("--seeds", type=int, help="for every learner; by default 3, but 1 for the two slowest")
    parser.add_argument("--steps", type=int, default=100_000, help="of the overhead's run")
    options = parser.parse_args()
    one_core()
    train("Pendulum-v1", steps=1000)  # compiles
    if "overhead" in options.parts:
        overhead(options.steps)  # first, so that no peer's memory counts
    if "update" in options.parts:
        update()
    for peer, name in itertools.product(PEERS, options.tasks):
        if peer in options.parts and (peer == "rltools" or name != "Hopper-v5"):
            race(peer, name, options.seeds)


if __name__ == "__main__":
    main()
