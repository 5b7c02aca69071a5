"""The built-in tasks, and their registration with Gymnasium."""

from dataclasses import replace

import gymnasium

from headstart.tasks.builtin import double_pole, keepaway, mountain_car, scheduling
from headstart.tasks.compiled import CompiledEnv

BUILT_IN = {
    task.name: task
    for task in (
        mountain_car.MOUNTAIN_CAR_2D,
        mountain_car.MOUNTAIN_CAR_3D,
        mountain_car.MOUNTAIN_CAR_2D_NO_VEL,
        mountain_car.MOUNTAIN_CAR_3D_NO_VEL,
        scheduling.JOB_SCHEDULING_2,
        scheduling.JOB_SCHEDULING_4,
        double_pole.DOUBLE_POLE,
        double_pole.DOUBLE_POLE_NO_VEL,
        keepaway.KEEPAWAY_3V2,
        keepaway.KEEPAWAY_4V3,
        keepaway.KEEPAWAY_5V4,
    )
}


def register() -> None:
    """Offer each as `headstart/<Name>-v0`."""
    for name, task in BUILT_IN.items():
        if (key := f"headstart/{name}-v0") not in gymnasium.registry:
            gymnasium.register(key, f"{__name__}:make", max_episode_steps=task.max_steps, kwargs={"name": name})


def make(name: str, render_mode: str | None = None) -> CompiledEnv:
    """Gymnasium's entry point. It adds the time limit itself, so that `max_episode_steps=` can lengthen it."""
    return replace(BUILT_IN[name], max_steps=10**7).env(render_mode)


make.metadata = CompiledEnv.metadata  # type: ignore[attr-defined]
