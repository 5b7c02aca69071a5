"""A maze as a Gymnasium environment."""

from typing import Any

import gymnasium
import numpy as np
from gymnasium import spaces

from headstart.core.errors import HeadstartError
from headstart.grid import moves
from headstart.grid.cells import ACTIONS, MOVES, SIDE, Cell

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

    def __init__(self, costs: np.ndarray, start: Cell, goal: Cell, max_steps: int, render_mode: str | None) -> None:
        self.max_steps, self.render_mode = max_steps, render_mode
        around = moves.bordered(costs)
        self._costs, self._width = around.ravel(), around.shape[1]
        self._start, self._goal = moves.index(start, self._width), moves.index(goal, self._width)
        self._cell, self._steps = self._start, 0
        self._view = np.nan_to_num(self._costs, posinf=-1).astype(np.float32)
        place = spaces.Box(0, np.array(costs.shape, np.float32))
        patch = spaces.Box(-1, float(self._view.max()), (SIDE, SIDE))
        self.observation_space = spaces.Dict({"position": place, "goal": place, "patch": patch})  # type: ignore[assignment]
        self.action_space = spaces.Discrete(len(MOVES))

    def reset(self, *, seed: int | None = None, options: dict[str, Any] | None = None) -> tuple[Observation, dict]:
        super().reset(seed=seed)
        self._cell, self._steps = self._start, 0
        return self._observe(), {}

    def step(self, action: Any) -> tuple[Observation, float, bool, bool, dict]:
        if action not in range(len(MOVES)):
            raise HeadstartError(f"a maze's actions are 0 (up), 1 (down), 2 (left) and 3 (right), not {action!r}")
        self._cell = int(moves.step(self._costs, self._width, self._cell, int(action)))
        self._steps += 1
        arrived = self._cell == self._goal
        late = not arrived and self._steps >= self.max_steps
        return self._observe(), -1.0 - float(self._costs[self._cell]), arrived, late, {}

    def render(self) -> Any:
        if self.render_mode != "rgb_array":
            return None
        grey = np.where(self._view < 0, 0, 255 - 180 * self._view / max(self._view.max(), 1)).astype(np.uint8)
        pixels = np.stack([grey] * 3, axis=-1)
        pixels[self._goal], pixels[self._cell] = (0, 158, 115), (213, 94, 0)
        image = moves.inside(pixels.reshape(-1, self._width, 3))
        zoom = max(1, 480 // max(image.shape[:2]))
        return image.repeat(zoom, axis=0).repeat(zoom, axis=1)

    def _observe(self) -> Observation:
        position, goal = moves.cells_at([self._cell, self._goal], self._width).astype(np.float32)
        patch = self._view[self._cell + moves.sight(self._width)].reshape(SIDE, -1)
        return {"position": position, "goal": goal, "patch": patch}
