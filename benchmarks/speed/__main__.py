"""Every speed comparison, each in a process of its own, as one Markdown table. Name some to run only those."""

import os
import subprocess
import sys
from pathlib import Path

from measure import HEADING

from headstart.core.pool import ONE_THREAD

PARTS = "actor_critic", "car_jax", "car_gymnasium", "near", "peak", "sparse", "cores", "stepping", "startup"

if unknown := set(sys.argv[1:]) - set(PARTS):
    sys.exit(f"there is no part {unknown.pop()!r}; choose from {', '.join(PARTS)}")
print(HEADING, flush=True)
failed = False
for part in sys.argv[1:] or PARTS:
    command = [sys.executable, Path(__file__).with_name(f"{part}.py")]
    with subprocess.Popen(command, env=os.environ | ONE_THREAD, stdout=subprocess.PIPE, text=True) as child:
        for line in child.stdout:  # peers print their own progress
            print(line, end="", flush=True, file=sys.stdout if line.startswith("|") else sys.stderr)
    failed |= child.returncode != 0
sys.exit(failed)
