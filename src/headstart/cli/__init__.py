"""The `headstart` command: parse, call, print."""

import atexit
import gc
import io
import sys
from collections.abc import Sequence

import typer

from headstart.cli.commands import app
from headstart.core.errors import HeadstartError

MISTAKE = 2
INTERRUPTED = 130


def main(arguments: Sequence[str] | None = None) -> int:
    """Run a command line, and return its exit status."""
    arguments = list(sys.argv[1:] if arguments is None else arguments)
    gc.set_threshold(50_000)  # Numba's many objects make collecting a third of a short run
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="backslashreplace")  # a name that the terminal's encoding lacks
    try:
        status = app(arguments or ["--help"], prog_name="headstart", standalone_mode=False, obj=arguments)
    except HeadstartError as error:
        return _refuse(str(error))
    except typer.TyperException as error:
        context = getattr(error, "ctx", None)
        command = context.command_path if context else "headstart"
        return _refuse(f"{error.format_message().rstrip('.')} (see `{command} --help`)")
    if status == INTERRUPTED:
        print("headstart: interrupted. If it left a checkpoint or a folder, the same command resumes.", file=sys.stderr)
    return status or 0


def _refuse(message: str) -> int:
    print("headstart: error:", *message.splitlines(), file=sys.stderr)
    return MISTAKE
