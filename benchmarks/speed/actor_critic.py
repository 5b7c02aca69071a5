"""The actor-critic against RLtools, SBX and Stable-Baselines3: CPU time until the greedy policy reaches a score.

Every learner is tested at the same steps, on the same episodes of Gymnasium's own environment. Tests and compiling
cost nobody anything. Name peers (rltools, sbx, stable_baselines3), `update` or `overhead` to run only those.
"""

import argparse
import functools
import itertools
import math
import statistics
import time

import gymnasium
from measure import one_core, ratio_row, row, timed

import headstart as hs
from headstart.learners.budget import grid

LEVELS = {"Pendulum-v1": -200, "LunarLanderContinuous-v3": 200, "Hopper-v5": 2000}
PEERS = {"rltools": ("RLtools", 8), "sbx": ("SBX", 15), "stable_baselines3": ("Stable-Baselines3", 40)}  # with caps
MOST_STEPS, TESTS, FIRST_TEST = 400_000, 10, 10**6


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
    """The seconds and steps of the shortest run that passes, from the call of `train` to its last step."""
    for steps in points():
        times, began = {}, time.process_time()
        note = lambda done, total, times=times: times.setdefault(done, time.process_time())  # noqa: E731
        policy = hs.train(name, steps=steps, seed=seed, workers=1, test_episodes=1, progress=note).policy
        if passes(name, policy.act, policy.reset):
            return times[steps] - began, steps
    return math.inf, MOST_STEPS


def theirs(peer, name, seed, cap):
    """The same for a peer, or the cap in seconds."""
    if peer == "rltools":
        from peer_rltools import learner
    else:
        import peer_sb3

        learner = functools.partial(peer_sb3.learner, peer)
    learn, act = learner(name, seed)
    spent, done = 0.0, 0
    for steps in points():
        chunks = [timed(learn, 50)[0] for _ in range((steps - done) // 50)]
        spent, done = spent + sum(chunks) - (max(chunks) if peer == "sbx" else 0), steps  # JAX compiles in one chunk
        if spent > cap or passes(name, act):
            break
    return min(spent, cap), done


def race(peer, name, seeds):
    title, times = PEERS[peer]
    seconds, steps = map(statistics.median, zip(*(ours(name, seed) for seed in seeds), strict=True))
    cap = times * seconds
    other, used = map(statistics.median, zip(*(theirs(peer, name, seed, cap) for seed in seeds), strict=True))
    work, result = f"{name} to {LEVELS[name]:,}", f"{title}: {other:.3g} s, {used:,.0f} steps"
    ratio_row(work, f"{seconds:.2g} s, {steps:,.0f} steps", result, other / seconds, bound=other >= cap)


def stepping(name, steps):
    """The seconds that the environment takes by itself."""
    env, began = gymnasium.make(name), time.process_time()
    action, over = env.action_space.sample() * 0, True
    for _ in range(steps):
        if over:
            env.reset(seed=0)
        over = any(env.step(action)[2:4])
    return time.process_time() - began


def update(name="Pendulum-v1", count=5000):
    """One update of the actor and both critics, with a batch of 64 and layers of 64."""
    import peer_rltools

    from headstart.core.streams import stream
    from headstart.learners.actor_critic import rules
    from headstart.learners.actor_critic.agent import Agent
    from headstart.learners.actor_critic.memory import Memory
    from headstart.learners.actor_critic.replay import Replay
    from headstart.rollout.random_play import warm_up
    from headstart.tasks.resolve import resolve

    task, network, rng = resolve(name), hs.train(name, steps=0, workers=1).policy.network, stream(0)
    replay = Replay(task.interface, network.scaler, Memory.of(network))
    replay.extend(warm_up(task, 0, 1000))
    every_time = rules.rules_for(task, 100, False)._replace(actor_every=1)
    seconds = timed(Agent(replay, 64, 64, rng).update, every_time, count, rng)[0]
    learn, _ = peer_rltools.learner(name, 0, ACTOR_BATCH_SIZE=64, CRITIC_BATCH_SIZE=64, ACTOR_NUM_LAYERS=2)
    learn(200)
    idle, _ = peer_rltools.learner(name, 0, N_WARMUP_STEPS_ACTOR=10**6, N_WARMUP_STEPS_CRITIC=10**6)
    other = timed(learn, count)[0] - timed(idle, count)[0]
    ratio_row(
        "One update", f"{seconds / count * 1e6:.0f} µs", f"RLtools: {other / count * 1e6:.0f} µs", other / seconds
    )


def overhead(steps, name="Hopper-v5"):
    seconds, run = timed(hs.train, name, steps=steps, workers=1)
    own = stepping(name, 20_000) * (run.steps + run.test_steps) / 20_000
    row(
        f"{steps:,} steps of {name}",
        f"{seconds:.3g} s",
        f"the environment alone: {own:.3g} s",
        f"{seconds - own:.3g} s more",
    )


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("parts", nargs="*", default=[*PEERS, "update", "overhead"])
    parser.add_argument("--tasks", nargs="+", default=LEVELS, choices=LEVELS)
    parser.add_argument("--seeds", type=int, default=3)
    parser.add_argument("--steps", type=int, default=100_000, help="of the overhead's run")
    options = parser.parse_args()
    one_core()
    hs.train("Pendulum-v1", steps=1000, workers=1)
    for peer, name in itertools.product(PEERS, options.tasks):
        if peer in options.parts and (peer == "rltools" or name != "Hopper-v5"):
            race(peer, name, range(1000, 1000 + options.seeds))
    if "update" in options.parts:
        update()
    if "overhead" in options.parts:
        overhead(options.steps)


if __name__ == "__main__":
    main()
