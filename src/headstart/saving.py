"""A run with an output: one at a time, resumable, and never without its checkpoint until its result is safe."""

import contextlib
from collections.abc import Callable
from dataclasses import replace
from pathlib import Path

from headstart import registry, sb3
from headstart.core import outputs
from headstart.core.errors import HeadstartError
from headstart.core.problem import Resources
from headstart.core.run import Run


def kept(learn: Callable[[Resources], Run], resources: Resources, output: Path | None) -> Run:
    """Learn, and save what was learned at `output`, if there is one."""
    if output is None:
        return learn(resources)
    checkpoint = output.with_name(f"{output.name}.checkpoint")
    with locked(output):
        try:
            run = learn(replace(resources, checkpoint=checkpoint))
        except KeyboardInterrupt:
            _salvage(checkpoint, output)
            raise
        run.knowledge.save(output)
        if outputs.holds(checkpoint, "reservoir-checkpoint"):
            checkpoint.unlink()
    return run


def locked(output: Path | None) -> contextlib.AbstractContextManager[None]:
    """Keep other runs from that output."""
    if output is None:
        return contextlib.nullcontext()
    busy = f"another run is writing {output}; wait for it, or choose another output"
    return outputs.locked(output.with_name(f".{output.name}.lock"), busy)


def _salvage(checkpoint: Path, output: Path) -> None:
    """Save the best policy so far, but not over that of a finished run: the checkpoint opens as a policy too."""
    with contextlib.suppress(HeadstartError):  # there is no checkpoint, or no policy in it
        best = registry.load(checkpoint)
        if not output.exists() or registry.load(output).lineage[-1].get("unfinished"):
            best.save(output)
            if sb3.is_agent(best):  # Stable-Baselines3 cannot resume, so the output is all that there is to keep
                checkpoint.unlink()
