"""The commands. Each calls a verb, and returns its result twice: as JSON values and as text."""

import inspect
import json
import math
import shlex
from collections.abc import Callable
from pathlib import Path
from typing import Annotated, Any

import typer

import headstart as hs
from headstart.cli import options as shared
from headstart.cli import printing, terminal
from headstart.cli.options import FINDING, LEARNING, MAPPING, RUNNING, STOPPING, output
from headstart.core.text import short
from headstart.tasks.builtin.catalogue import BUILT_IN
from headstart.tasks.builtin.classic_control import CLASSIC_CONTROL

Result = tuple[dict[str, Any], str]
Command = Callable[..., Result]

TASK_HELP = "A built-in name, a Gymnasium id, module:Id, path.py:Name or a map file."
Task = Annotated[str, typer.Argument(help=TASK_HELP)]
Policy = Annotated[str, typer.Argument(help="A saved policy.")]
AsJson = Annotated[bool, typer.Option("--json", help="Print the result as JSON.")]
SAVE_TO = output("FILE", "Save what was learned here (.npz or .zip). An interrupted run to an .npz resumes.")
FOLDER = output("FOLDER", "Keep the report and every run here. If interrupted, the same command resumes.")

app = typer.Typer(
    add_completion=False,
    rich_markup_mode=None,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)


def command(*names: str, **own: Any) -> Callable[[Command], Command]:
    """Register a command, with `--json`. Its `**options` are the shared options of these names, and its `own`."""

    def register(function: Command) -> Command:
        def run(as_json: bool, **values: Any) -> None:
            with terminal.results_only():
                data, text = function(**shared.given(values))
            print(json.dumps(data, indent=2) if as_json else text, flush=True)

        declared = [p for p in inspect.signature(function).parameters.values() if p.kind is not p.VAR_KEYWORD]
        added = [shared.parameter(name, own.get(name)) for name in (*own, *names)]
        signature = inspect.Signature([*declared, *added, shared.parameter("as_json", AsJson, False)])
        vars(run)["__signature__"] = signature
        run.__annotations__ = {name: parameter.annotation for name, parameter in signature.parameters.items()}
        app.command(function.__name__, help=function.__doc__)(run)
        return function

    return register


def _print_version(asked: bool) -> None:
    if asked:
        print(f"headstart {hs.__version__}")
        raise typer.Exit


@app.callback()
def _headstart(
    version: Annotated[bool, typer.Option("--version", callback=_print_version, help="Print the version.")] = False,
) -> None:
    """Your task changed. Reuse what the agent already learned, and know whether it helped.

    Try: headstart compare MountainCar2D MountainCar3D -o runs/car
    """


@command(
    *("methods", "seeds", "metric", "threshold", *RUNNING, "cluster", "source_task", "source_env", "source_steps"),
    *(*LEARNING, "source_episodes", *MAPPING, *FINDING),
    output=FOLDER,
)
def compare(
    context: typer.Context,
    source: Annotated[list[str], typer.Argument(help="Saved files, a folder, or a task that each seed learns first.")],
    task: Task,
    **options: Any,
) -> Result:
    """Find out whether transfer beats learning from scratch."""
    with terminal.progress("Comparing") as progress:
        found = hs.compare(source, task, progress=progress, command=shlex.join(["headstart", *context.obj]), **options)
    return _study(found, options["output"] / "report.html" if "output" in options else None)


@command(*RUNNING, *LEARNING, *STOPPING, "atoms", "add_to", *FINDING, output=SAVE_TO)
def train(
    tasks: Annotated[list[str], typer.Argument(metavar="TASK...", help=f"{TASK_HELP} Maps may be several.")],
    **options: Any,
) -> Result:
    """Learn a task from nothing, or a dictionary from maps."""
    with terminal.progress("Training") as progress:
        return _run(hs.train(tasks, progress=progress, on_score=progress.on_score, **options), options.get("output"))


@command("method", *RUNNING, *LEARNING, *STOPPING, "source_task", "source_env", *MAPPING, *FINDING, output=SAVE_TO)
def transfer(
    source: Annotated[list[str], typer.Argument(help="Saved policies or dictionaries, or a folder of them.")],
    task: Task,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Only show what would be copied where.")] = False,
    save_mapping: Annotated[Path | None, typer.Option(metavar="FILE", help="With --dry-run: save it as JSON.")] = None,
    **options: Any,
) -> Result:
    """Learn a task with the help of a saved source."""
    if save_mapping and not dry_run:
        raise hs.HeadstartError("--save-mapping goes with --dry-run; add that")
    if dry_run:
        planning = {name: value for name, value in options.items() if name not in ("output", "workers")}
        plan = hs.plan(source, task, save_mapping=save_mapping, **planning)
        return plan, printing.lines(plan["text"], _saved(save_mapping))
    with terminal.progress("Transferring") as progress:
        run = hs.transfer(source, task, progress=progress, on_score=progress.on_score, **options)
    return _run(run, options.get("output"))


@command(*RUNNING, "steps", "units", "env", output=output("FILE", "Save the student here (.npz)."))
def imitate(
    teacher: Annotated[str, typer.Argument(help="A Stable-Baselines3 .zip, or a saved policy.")],
    task: Task,
    **options: Any,
) -> Result:
    """Learn a small policy that acts like a teacher."""
    with terminal.progress("Imitating") as progress:
        return _run(hs.imitate(teacher, task, progress=progress, **options), options.get("output"))


@command(*RUNNING, *FINDING, episodes=shared.option(int, "N", "How many to play. Default: 100."))
def evaluate(policy: Policy, task: Task, **options: Any) -> Result:
    """Score a saved policy on fresh episodes."""
    from headstart import registry

    found = registry.find(task, **{name: options.pop(name) for name in FINDING if name in options})
    with terminal.progress("Evaluating") as progress:
        returns = hs.evaluate(policy, found, progress=progress, **options)
    mean, count, notes = float(returns.mean()), len(returns), list(getattr(found, "notes", ()))
    error = float(returns.std(ddof=1)) / math.sqrt(count) if count > 1 else None
    data = {
        "mean": mean,
        "episodes": count,
        "standard_error": error,
        "min": float(returns.min()),
        "max": float(returns.max()),
    }
    spread = "" if error is None else f" (standard error {error:.3g}, from {data['min']:.6g} to {data['max']:.6g})"
    text = f"Mean return {mean:.6g} over {count:,} episode{'s' * (count > 1)}{spread}."
    return data | {"notes": notes}, printing.lines(text, notes=notes)


@command("seed", *FINDING, output=output("FILE", "Draw it here (.png, .svg or .pdf)."))
def show(thing: Annotated[str, typer.Argument(help="A saved file, or a task.")], **options: Any) -> Result:
    """Describe a policy, a dictionary, a map or an environment."""
    facts = hs.show(thing, **options)
    return facts, printing.lines(printing.description(facts), _saved(options.get("output")))


@command()
def tasks() -> Result:
    """List the built-in tasks."""
    rows = [
        {"name": task.name, "inputs": len(task.inputs), "actions": len(task.actions), "max_steps": task.max_steps}
        | {"continuous": task.continuous, "twin": task.name not in BUILT_IN}
        for task in [*BUILT_IN.values(), *CLASSIC_CONTROL.values()]
    ]
    return {"tasks": rows}, printing.catalogue(rows)


@command(
    *("score", "baseline", "metric", "threshold"),
    output=output("FILE", "Write the page here (.html). Default: in a study's folder."),
)
def report(
    paths: Annotated[
        list[str],
        typer.Argument(metavar="[NAME=]PATH...", help="A study's folder, a curves.csv, or each method's logs."),
    ],
    **options: Any,
) -> Result:
    """Judge a saved study, or another library's curves or logs."""
    return _study(hs.read_study(paths, **options), options.get("output"))


@command(output=output("FILE", "Where to write it. Default: beside the policy, as .onnx or .csv."))
def export(policy: Policy, **options: Any) -> Result:
    """Write a policy as ONNX, to run it without headstart, or a map policy's route as CSV."""
    loaded = hs.load(policy)
    suffix = ".csv" if hasattr(loaded, "route") else ".onnx"
    path = options.get("output", Path(policy.removesuffix(".npz") + suffix))
    hs.export(loaded, path)
    return {"output": str(path)}, printing.lines(_saved(path))


@command(*RUNNING, output=FOLDER)
def reproduce(
    paper: Annotated[str, typer.Argument(help="reservoir or sparse.")],
    quick: Annotated[bool, typer.Option("--quick", help="Run a small version.")] = False,
    **options: Any,
) -> Result:
    """Run a paper's experiments, and print its table beside ours."""
    with terminal.progress("Reproducing") as progress:
        result = hs.reproduce(paper, quick=quick, progress=progress, **options)
    return result.summary(), result.text()


def _run(run: hs.Run, file: Path | None) -> Result:
    data = {"steps": int(run.steps), "test_steps": int(run.test_steps), "score": run.score, "notes": list(run.notes)}
    tested = f" ({short(run.test_steps)} more for testing)" if run.test_steps else ""
    headline = f"Score {run.score:.6g} after {short(run.steps)} steps{tested}."
    kept = _saved(file) or "Nothing was saved; -o FILE keeps what is learned."
    return data, printing.lines(headline, kept, notes=run.notes)


def _study(found: Any, page: Path | None = None) -> Result:
    page = page or (found.study.folder and found.study.folder / "report.html")
    return found.summary(), printing.lines(found.text(), f"Report: {page}" if page else None)


def _saved(path: Path | None) -> str | None:
    return f"Saved {path}." if path else None
