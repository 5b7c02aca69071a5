"""The manual's `sh` and `python` blocks run as written, a page at a time, and its links lead somewhere."""

import re
import runpy
import shlex
import shutil
import subprocess
from pathlib import Path

import pytest

from headstart.cli import main
from headstart.methods import METHODS

ROOT = Path(__file__).parents[1]
PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def run(block):
    """`make` and `pip` set the project up, and are left out."""
    for line in block.replace("\\\n", " ").splitlines():
        command, *arguments = shlex.split(line, comments=True)
        if command == "headstart":
            assert main(arguments) == 0, line
        elif command not in ("make", "pip"):
            subprocess.run(line, shell=True, check=True)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_blocks_run(page, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    shutil.copytree(ROOT / "examples", "examples")
    monkeypatch.setitem(METHODS, "halved", None)  # the page on the architecture adds this; take it out afterwards
    names = {}
    for language, block in re.findall(r"^```(sh|python)\n(.*?)^```", page.read_text(), re.DOTALL | re.MULTILINE):
        if language == "python":
            (script := tmp_path / f"block{len(names)}.py").write_text(block)
            names = runpy.run_path(str(script), names)
        else:
            run(block)


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_the_links_lead_somewhere(page):
    for path, anchor in re.findall(r"\]\((?!https?:)([^)#]*)#?([^)]*)\)", page.read_text()):
        target = page.parent / path if path else page
        assert target.exists(), path
        if anchor:
            headings = re.findall(r"^#+ (.*)", target.read_text(), re.MULTILINE)
            assert anchor in [re.sub(r"[^\w -]", "", heading.lower()).replace(" ", "-") for heading in headings]
