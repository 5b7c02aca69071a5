"""Sets out what a reproduction found: as text, or as a folder with a summary, figures and a page."""

import contextlib
import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from headstart.core import outputs, storage
from headstart.core.errors import HeadstartError
from headstart.study.wording import aligned

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Findings:
    """The summary as JSON values, and the same for people: how much was run, and the tables by heading."""

    title: str
    summary: dict[str, Any]
    design: str
    tables: dict[str, list[list[str]]]

    def text(self) -> str:
        tables = (f"{heading}\n{aligned(rows)}" for heading, rows in self.tables.items())
        return "\n\n".join([f"{self.title}\n{self.design}", *tables])

    def save(self, folder: storage.PathLike, figures: Iterable[tuple[int, str, "Figure"]]) -> None:
        """Each figure comes with its number in the paper and its caption."""
        from headstart.report import pictures
        from headstart.report.page import render

        check_folder(folder)
        storage.write(Path(folder, "summary.json"), json.dumps(self.summary, indent=2).encode())
        shown = []
        for number, caption, figure in figures:
            pictures.draw(figure, Path(folder, f"figure-{number}.png"))
            shown.append((f"Fig. {number}: {caption}", pictures.address(figure)))
        page = render("paper.html", title=self.title, design=self.design, tables=self.tables, figures=shown)
        storage.write(Path(folder, "report.html"), page.encode())


def check_folder(folder: storage.PathLike) -> None:
    """Refuse a folder in which saving would replace a file that no reproduction wrote."""
    outputs.check(Path(folder, "report.html"), "page")
    for picture in Path(folder).glob("figure-[0-9]*.png"):
        outputs.check(picture, "picture")
    summary = Path(folder, "summary.json")
    outputs.check_writable(summary)
    with contextlib.suppress(OSError, ValueError, TypeError):
        if not summary.exists() or {"protocol", "claims"} <= set(json.loads(summary.read_bytes())):
            return
    raise HeadstartError(f"{summary} exists and is no reproduction's, so it would be lost; give another folder")
