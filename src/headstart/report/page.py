"""A study with its page: one self-contained HTML file, verdict first."""

import html
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from headstart.core import outputs, storage
from headstart.study import METRICS, Study, wording
from headstart.study.folder import PAGE


@dataclass(frozen=True, eq=False, repr=False)
class Report:
    """What `compare` and `report` return. It prints as text, and a notebook shows its page."""

    study: Study

    @property
    def verdicts(self) -> dict[str, str]:
        """For each method but the baseline: "helped", "hurt" or "inconclusive"."""
        return self.study.verdicts

    def summary(self) -> dict[str, Any]:
        """Everything that `summary.json` holds."""
        return self.study.summary()

    def text(self) -> str:
        """The verdicts and the table, for a terminal."""
        return self.study.text()

    def html(self) -> str:
        """The page. It has no script, and loads nothing."""
        from headstart.report import pictures, plots

        summary, transferred = self.summary(), list(pictures.of_study(self.study))
        return render(
            "study.html",
            summary=summary,
            title=wording.title(summary),
            design=wording.design(summary),
            table=wording.table(summary),
            figures=[(caption, pictures.address(figure)) for caption, figure in plots.of_study(self.study)],
            transferred=[(caption, pictures.address(figure)) for caption, figure in transferred],
            wide=any(figure.get_figwidth() > 7 for _, figure in transferred),
            mappings=self._mappings(),
            runs=self._runs(),
            settings={name: text for name, value in summary.get("settings", {}).items() if (text := _plain(value))},
        )

    def save(self, path: storage.PathLike | None = None) -> Path:
        """Write the page: by default to report.html, in the study's folder if it has one."""
        path = Path((self.study.folder or Path()) / PAGE if path is None else path)
        outputs.check(path, "page")
        storage.write(path, self.html().encode())
        return path

    def __repr__(self) -> str:
        return self.text()

    def _repr_html_(self) -> str:
        """In a frame, so that the page's styles and the notebook's leave each other alone."""
        style = "width: 100%; height: 900px; border: 0"
        return f'<iframe title="headstart report" sandbox style="{style}" srcdoc="{html.escape(self.html())}"></iframe>'

    def _mappings(self) -> dict[str, str]:
        texts = {method: trials[0].details.get("transfer") for method, trials in self.study.trials.items()}
        return {method: text for method, text in texts.items() if text and method in self.verdicts}

    def _runs(self) -> list[list[str]]:
        rows = [["method", "seed", *(METRICS | {"jumpstart": "first score"}).values()]]
        for method, trials in self.study.trials.items():
            scores = (self.study.values(method, metric) for metric in ("auc", "final", "jumpstart"))
            steps = self.study.steps_to(method, self.study.threshold)
            for trial, reached, *values in zip(trials, steps, *scores, strict=True):
                outcome = f"{reached:,.0f}" if reached <= self.study.budget else "not reached"
                rows.append([method, str(trial.seed), *map(wording.number, values), outcome])
        return rows


def render(template: str, **values: Any) -> str:
    """Fill one of the templates. Every value is escaped."""
    import jinja2

    loader = jinja2.PackageLoader("headstart.report")
    environment = jinja2.Environment(loader=loader, autoescape=True, trim_blocks=True, lstrip_blocks=True)
    return environment.get_template(template).render(values)


def _plain(value: Any, nested: bool = False) -> str:
    """A setting in words, without what was left at its default."""
    if isinstance(value, dict):
        parts = ((name, _plain(part, nested=True)) for name, part in value.items())
        text = ", ".join(part if name == "name" else f"{name} {part}" for name, part in parts if part)
    elif isinstance(value, list):
        text = ", ".join(_plain(part, nested=True) for part in value)
    else:
        return "" if value is None else str(value)
    return f"({text})" if nested and "," in text else text
