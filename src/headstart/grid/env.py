"""A maze as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from headstart.core.errors import HeadstartError
from headstart.grid.maze import ACTIONS, MOVES, SIGHT, Maze

Observation = dict[str, np.ndarray]


class MazeEnv(gymnasium.Env[Observation, Any]):
    """Walk from the start to the goal at the least cost.

    Observation: "position" and "goal" as (row, column), and "patch", the costs of the 5 x 5 cells around the agent,
    with -1 for walls and beyond the edge.
    Actions: 0 up, 1 down, 2 left, 3 right.
    Reward: minus 1, minus the cost of the cell that the move ends in.
    End: terminated at the goal, truncated after `maze.max_steps` moves.
    """

    metadata = {"render_modes": ["rgb_array"], "render_fps": 10}  # noqa: RUF012
    action_names = ACTIONS

    def __init__(self, maze: Maze, render_mode: str | None = None) -> None:
        self.maze, self.render_mode = maze, render_mode
        self._start, self._goal = maze.ends
        self._cell, self._steps = self._start, 0
        self._view = np.pad(np.nan_to_num(maze.costs, posinf=-1).astype(np.float32), SIGHT, constant_values=-1)
        place = spaces.Box(0, np.array(maze.shape, np.float32))
        patch = spaces.Box(-1, float(self._view.max()), (2 * SIGHT + 1,) * 2)
        self.observation_space = spaces.Dict({"position": place, "goal": place, "patch": patch})  # type: ignore[assignment]
        self.action_space = spaces.Discrete(len(MOVES))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Observation, dict]:
        super().reset(seed=seed)
        self._cell, self._steps = self._start, 0
        return self._observe(), {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict]:
        if action not in range(len(MOVES)):
            raise HeadstartError(f"a maze's actions are 0 (up), 1 (down), 2 (left) and 3 (right), not {action!r}")
        down, right = MOVES[int(action)]
        row, column = self._cell[0] + down, self._cell[1] + right
        if self._view[row + SIGHT, column + SIGHT] >= 0:
            self._cell = row, column
        self._steps += 1
        arrived = self._cell == self._goal
        late = not arrived and self._steps >= self.maze.max_steps
        return self._observe(), -1.0 - float(self.maze.costs[self._cell]), arrived, late, {}

    def render(self) -> Any:
        if self.render_mode != "rgb_array":
            return None
        view = self._view[SIGHT:-SIGHT, SIGHT:-SIGHT]
        grey = np.where(view < 0, 0, 255 - 180 * view / max(view.max(), 1)).astype(np.uint8)
        image = np.stack([grey] * 3, axis=-1)
        image[self._goal], image[self._cell] = (0, 158, 115), (213, 94, 0)
        zoom = max(1, 480 // max(view.shape))
        return image.repeat(zoom, axis=0).repeat(zoom, axis=1)

    def _observe(self) -> Observation:
        row, column = self._cell
        patch = self._view[row : row + 2 * SIGHT + 1, column : column + 2 * SIGHT + 1].copy()
        return {"position": np.array(self._cell, np.float32), "goal": np.array(self._goal, np.float32), "patch": patch}
