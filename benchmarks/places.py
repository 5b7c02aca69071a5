"""Places for the benchmarks on maps: generators of several styles, and the changes that time makes to one."""

from collections import Counter

import numpy as np
from scipy import ndimage

import headstart as hs

WALL = np.inf


def rooms(random, side=64, room=8):
    """A lattice of square rooms, with a door in four walls of five."""
    costs = np.zeros((side, side))
    costs[::room] = costs[:, ::room] = WALL
    for view in (costs, costs.T):
        walls, along = np.nonzero(random.random((side // room - 1, side // room)) < 0.8)
        view[room * (walls + 1), room * along + random.integers(1, room, len(walls))] = 0
    return costs


def offices(random, side=80, least=7):
    """Rooms of all sizes, from splitting the floor again and again. Each wall has two doors."""
    costs = np.zeros((side, side))
    parts = [costs]
    while parts:
        part = parts.pop()
        part = part if len(part) >= part.shape[1] else part.T
        if len(part) > 2 * least:
            at = random.integers(least, len(part) - least)
            part[at] = WALL
            for door in random.integers(part.shape[1] - 1, size=2):
                part[at, door : door + 2] = 0
            parts += [part[:at], part[at + 1 :]]
    return costs


def labyrinth(random, side=48, corridor=2):
    """A maze without loops, from a depth-first walk."""
    pitch = corridor + 1
    count = side // pitch
    costs = np.full((count * pitch + 1,) * 2, WALL)
    new, trail = np.pad(np.ones((count, count), bool), (0, 1)), [(0, 0)]
    while trail:
        row, column = trail[-1]
        new[row, column] = False
        ways = [way for way in ((row - 1, column), (row + 1, column), (row, column - 1), (row, column + 1)) if new[way]]
        if not ways:
            trail.pop()
            continue
        trail.append(ways[random.integers(len(ways))])
        (top, left), (bottom, right) = np.sort(trail[-2:], axis=0) * pitch
        costs[top + 1 : bottom + pitch, left + 1 : right + pitch] = 0
    return costs


def caves(random, side=128, grain=3.5):
    """Smooth, winding ground, as on the maps of games."""
    height = ndimage.gaussian_filter(random.normal(size=(side, side)), grain)
    return np.where(height > np.quantile(height, 0.6), WALL, 0)


def warehouse(random, rows=16, columns=8):
    """Equal shelves in rows, with open floor at both ends."""
    length, aisle, margin = random.integers(8, 15), random.integers(1, 3), random.integers(8, 24)
    shelves = np.tile(np.pad(np.full((2, length), WALL), (0, aisle)), (rows, columns))
    return np.pad(np.pad(shelves, ((aisle, 0), (margin, margin))), 1, constant_values=WALL)


def hall(random, side=200):
    """Open floor with a few racks and pillars, as a robot maps it."""
    costs = np.zeros((side, side * 3 // 2))
    for count, longest in ((side // 6, 30), (side // 3, 4)):
        for _ in range(count):
            (row, column), (height, width) = random.integers(costs.shape), random.integers(2, longest, 2)
            costs[row : row + height, column : column + width] = WALL
    return np.pad(costs, 1, constant_values=WALL)


def colours(random, side=40):
    return hs.Maze.random(side, random.integers(10**9)).costs


def changed(costs, random, block=2, crop=0.05):
    """Square obstacles on 2% of the area and openings on 0.5%; then each side is cropped, and the map is turned."""
    costs = costs.copy()
    for share, size, cost in ((0.02, block, WALL), (0.005, 2, 0)):
        count = int(share * costs.size / size**2)
        for row, column in random.integers(np.subtract(costs.shape, size - 1), size=(count, 2)):
            costs[row : row + size, column : column + size] = cost
    (top, left), (bottom, right) = random.integers(np.multiply(costs.shape, crop).astype(int) + 1, size=(2, 2))
    costs = costs[top : len(costs) - bottom, left : costs.shape[1] - right]
    return np.rot90(costs[:, :: random.choice([1, -1])], random.integers(4))


def trip(costs, random):
    """A maze between two cells of the largest region, at least a quarter of the height plus the width apart."""
    regions = hs.Maze(costs).regions()
    cells = np.argwhere(regions == 1 + np.bincount(regions.ravel())[1:].argmax())
    pairs = cells[random.integers(len(cells), size=(200, 2))]
    apart = np.abs(pairs[:, 0] - pairs[:, 1]).sum(axis=1)
    return hs.Maze(costs, *pairs[np.minimum(apart, sum(costs.shape) // 4).argmax()])


def likeness(one, other):
    """How much of their 5 x 5 patterns of walls two mazes have in common, from 0 to 1. Open ground is left out."""
    bits = 2 ** np.arange(25).reshape(5, 5)
    codes = [ndimage.correlate(np.isinf(maze.costs).astype(int), bits) for maze in (one, other)]
    first, second = (Counter(code[(code > 0) & (code < bits.sum())].tolist()) for code in codes)
    totals = first.total(), second.total()
    return sum(min(first[code] / totals[0], second[code] / totals[1]) for code in first.keys() & second.keys())
