"""A cleaning robot knows two floors of a building, and is sent to a third. Does what it learned help?"""

import numpy as np

import headstart as hs


def floor(number: int) -> hs.Maze:
    """Six by six offices with doors between them, and patches of clutter that are slow to cross."""
    random = np.random.default_rng(number)
    costs = random.choice([0.0, 2.0, 8.0], (35, 35), p=[0.6, 0.25, 0.15])
    for wall in range(5, 35, 6):
        costs[wall] = costs[:, wall] = np.inf
    for wall in range(5, 35, 6):
        for room in range(0, 35, 6):
            across, down = room + random.integers(3, size=2)
            costs[wall, across : across + 3] = costs[down : down + 3, wall] = 0
    return hs.Maze(costs, name=f"floor {number}")


if __name__ == "__main__":
    dictionary = hs.train([floor(1), floor(2)]).knowledge
    third = floor(3).between((0, 0), (34, 34))
    print(f"The best route costs {third.optimal_cost():g}.")

    for learner in ("q", "planning"):
        print(f"\nWith the learner {learner}:")
        print(hs.compare(dictionary, third, learner=learner, methods=["auto", "blind"], episodes=20).text())

    policy = hs.transfer(dictionary, third).policy
    print(f"\nThe learned route costs {policy.cost():g}.")
    hs.show(policy, output="floor_plan.png")
