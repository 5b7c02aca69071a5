"""Sets out what a reproduction found: as text, or as a folder with a summary, figures and a page."""

import json
from collections.abc import Iterable
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from headstart.core import storage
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

        storage.write(Path(folder, "summary.json"), json.dumps(self.summary, indent=2).encode())
        shown = []
        for number, caption, figure in figures:
            pictures.draw(figure, Path(folder, f"figure-{number}.png"))
            shown.append((f"Fig. {number}: {caption}", pictures.address(figure)))
        page = render("paper.html", title=self.title, design=self.design, tables=self.tables, figures=shown)
        storage.write(Path(folder, "report.html"), page.encode())
