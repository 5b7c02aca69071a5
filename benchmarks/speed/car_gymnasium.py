"""`cma` on Gymnasium's own MountainCar-v0, against neat-python."""

import peer_neat
from car import ours, report, theirs
from measure import one_core

SEEDS, CAP = 9, 8  # CPU seconds

if __name__ == "__main__":
    one_core()
    our_time = ours(SEEDS, env={"max_episode_steps": 200})[0]  # a keyword keeps the compiled twin out
    report("in Gymnasium", our_time, "neat-python, tuned", theirs(peer_neat.rounds, SEEDS, CAP)[0], CAP)
