"""Land softly on little fuel. Run `python examples/compiled_task.py [STEPS]`."""

import math
import sys

import headstart as hs

GRAVITY, THRUST, SECONDS = 1.6, 4.0, 0.1


def reset(state, random):
    state[:] = random.uniform(20.0, 50.0), random.uniform(-5.0, 0.0), 10.0


def step(state, action, random):
    height, speed, fuel = state
    burn = min(0.5 * action * SECONDS, fuel)
    speed += THRUST * burn - (GRAVITY + random.uniform(-0.5, 0.5)) * SECONDS
    height += speed * SECONDS
    state[:] = max(height, 0.0), speed, fuel - burn
    if height <= 0.0:
        return 20.0 - math.sqrt(1.0 + speed * speed) - burn, True
    return -burn, False


LANDER = hs.CompiledTask(
    "Lander",
    inputs={"height": (0, 200), "speed": (-30, 30), "fuel": (0, 10)},
    actions=["off", "half", "full"],
    reset=reset,
    step=step,
    max_steps=300,
)

if __name__ == "__main__":
    run = hs.train(LANDER, steps=int(sys.argv[1]) if sys.argv[1:] else 10_000_000)
    in_python = hs.evaluate(run.policy, LANDER.env).mean()  # the same functions, as a Gymnasium environment
    print(f"From {run.curve.score[0]:.1f} to {run.score:.1f} in {run.steps:,} steps; {in_python:.1f} in Python.")
