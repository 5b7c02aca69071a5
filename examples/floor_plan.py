"""A cleaning robot mapped two floors in January. It is set down on one of them in March. Does what it learned help?"""

import numpy as np

import headstart as hs


def floor(number: int) -> np.ndarray:
    """Six by six offices, with a door in most walls."""
    random, costs = np.random.default_rng(number), np.zeros((47, 47))
    costs[7::8] = costs[:, 7::8] = np.inf
    for view in (costs, costs.T):
        walls, rooms = np.nonzero(random.random((5, 6)) < 0.8)
        view[8 * walls + 7, 8 * rooms + random.integers(7, size=len(walls))] = 0
    return costs


def in_march(costs: np.ndarray) -> np.ndarray:
    """Ten desks have come in, and the new scan is cropped and turned."""
    costs = costs.copy()
    for row, column in np.random.default_rng(0).integers(45, size=(10, 2)):
        costs[row : row + 2, column : column + 2] = np.inf
    return np.rot90(costs[2:, :-3])


if __name__ == "__main__":
    january = hs.train([hs.Maze(floor(number), name=f"floor {number}") for number in (1, 2)]).knowledge
    march = hs.Maze(in_march(floor(2)), name="March")
    print(hs.compare(january, march, workers=1).text())

    trip = march.between((0, 0), (43, 44))
    run = hs.transfer(january, trip)
    print("", *run.notes, sep="\n")
    print(f"The best route costs {trip.optimal_cost():g}. The learned route costs {run.policy.cost():g}.")
    hs.show(run.policy, output="floor_plan.png")
    hs.export(run.policy, "floor_plan.csv")
