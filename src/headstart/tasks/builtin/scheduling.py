"""Server job scheduling (Whiteson and Stone, 2006), in the form used by Chatzidimitriou et al. (2011).

A server starts with 100 jobs aged 0, and one more arrives after each of the first 100 steps. A job's utility falls
with its age, at a pace set by its type. The inputs count the jobs in each bucket (a type and a 50-step band of ages).
An action serves the oldest job in one bucket, and earns its utility. Empty buckets are masked; choosing one anyway
serves the oldest job of all. The queue is empty after 200 steps.

No step walks the queue. Counts change only where a job crosses into the next band, and each bucket finds its oldest
job with a cursor over arrival times that only moves forward.
"""

import numpy as np

from headstart.tasks.builtin import drawing
from headstart.tasks.compiled import CompiledTask, Random, State

JOBS = 100  # at the start, and as many arrive later
BANDS, BAND = 4, 50
UTILITY = {  # by type, at the ages 0, 50, 100, 150 and 200; linear in between
    1: (0, 0, 0, -50, -150),
    2: (0, 0, 0, -100, -150),
    3: (0, -50, -150, -150, -150),
    4: (0, -100, -150, -150, -150),
}

# The state starts with the count of each bucket. Then come:
CURSOR = 16  # for each bucket, an arrival time before which it holds no job
INITIAL = 32  # for each type, how many of the starting jobs still wait
CLOCK = 36  # steps taken; CLOCK + t holds 1 + the type of the job that arrived at step t, while it waits


def _age(state: State, types: int, now: int) -> None:
    """Move on the jobs that enter a new band at this time."""
    for band in range(1, BANDS):
        arrival = now - band * BAND
        if arrival == 0:
            for kind in range(types):
                _promote(state, kind * BANDS + band, state[INITIAL + kind])
        elif 0 < arrival <= JOBS and state[CLOCK + arrival] > 0.0:
            _promote(state, (int(state[CLOCK + arrival]) - 1) * BANDS + band, 1.0)


def _promote(state: State, bucket: int, jobs: float) -> None:
    state[bucket - 1] -= jobs
    state[bucket] += jobs


def _serve(state: State, bucket: int, now: int) -> int:
    """Remove the oldest job of a bucket that has one, and return its age."""
    kind, band = bucket // BANDS, bucket % BANDS
    state[bucket] -= 1.0
    if band == now // BAND and state[INITIAL + kind] > 0.0:
        state[INITIAL + kind] -= 1.0
        return now
    arrival = max(int(state[CURSOR + bucket]), now - (band + 1) * BAND + 1, 1)
    while arrival < JOBS and int(state[CLOCK + arrival]) != kind + 1:
        arrival += 1
    state[CLOCK + arrival] = 0.0
    state[CURSOR + bucket] = float(arrival + 1)
    return now - arrival


def _head_of_queue(state: State, types: int, now: int, draw: float) -> int:
    """The bucket of the oldest job. The starting jobs stand in a random order, which `draw` in [0, 1) decides."""
    place = draw * (state[INITIAL] + state[INITIAL + 1] + state[INITIAL + 2] + state[INITIAL + 3])
    for kind in range(types):
        if place < state[INITIAL + kind]:
            return kind * BANDS + now // BAND
        place -= state[INITIAL + kind]
    for arrival in range(1, JOBS + 1):
        if state[CLOCK + arrival] > 0.0:
            return (int(state[CLOCK + arrival]) - 1) * BANDS + (now - arrival) // BAND
    return 0


def _allowed(state: State, action: int) -> bool:
    return state[action] > 0.0


def _scheduling(*job_types: int) -> CompiledTask:
    types = len(job_types)
    ages = np.arange(2 * JOBS)
    utility = np.array([np.interp(ages, BAND * np.arange(BANDS + 1), UTILITY[t]) for t in job_types], np.float32)

    def reset(state: State, random: Random) -> None:
        for _ in range(JOBS):
            state[INITIAL + random.integers(types)] += 1.0
        for kind in range(types):
            state[kind * BANDS] = state[INITIAL + kind]

    def step(state: State, action: int, random: Random) -> tuple[float, bool]:
        now = int(state[CLOCK])
        if now >= 2 * JOBS:
            return 0.0, True
        bucket = action if _allowed(state, action) else _head_of_queue(state, types, now, random.random())
        reward = utility[bucket // BANDS, _serve(state, bucket, now)]
        now += 1
        state[CLOCK] = float(now)
        _age(state, types, now)
        if now <= JOBS:
            kind = random.integers(types)
            state[CLOCK + now] = float(kind + 1)
            state[kind * BANDS] += 1.0
        return reward, now == 2 * JOBS

    buckets = [f"type{t}_age{band * BAND}" for t in job_types for band in range(BANDS)]
    return CompiledTask(
        f"JobScheduling{types}",
        inputs=dict.fromkeys(buckets, (0, JOBS)),
        actions=buckets,
        reset=reset,
        step=step,
        max_steps=2 * JOBS,
        state_size=CLOCK + JOBS + 1,
        allowed=_allowed,
        scale=(-JOBS / types, JOBS / types),
        draw=lambda state: drawing.bars(state[: len(buckets)], BANDS, JOBS),
    )


JOB_SCHEDULING_2 = _scheduling(1, 3)
JOB_SCHEDULING_4 = _scheduling(1, 2, 3, 4)
