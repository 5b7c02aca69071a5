"""Pictures of policies, dictionaries and maps, as files or inside a page."""

import base64
import io
import warnings
from collections.abc import Iterable, Iterator
from pathlib import Path

import matplotlib
from matplotlib.figure import Figure

from headstart import registry
from headstart.core import outputs, storage
from headstart.core.errors import one_of
from headstart.report import network
from headstart.study import Study

FORMATS = (".png", ".svg", ".pdf")
DRAWN = ("reservoir-policy", "patch-dictionary", "grid-policy")  # the saved kinds that have a picture


def draw(thing: object, path: storage.PathLike, inputs: Iterable[object] = ()) -> None:
    """Write a picture of a policy, a dictionary or a maze, in the format that the file's name ends with."""
    suffix = one_of("kind of picture", Path(path).suffix.lower(), FORMATS)
    outputs.check(path, "picture", inputs)
    storage.write(path, encoded(thing if isinstance(thing, Figure) else figure(thing), suffix[1:]))


def figure(thing: object) -> Figure:
    """The picture of a policy, a dictionary or a maze."""
    if weights := getattr(thing, "network", None):
        interface = thing.interface  # type: ignore[attr-defined]
        return network.figure(weights, interface.inputs, interface.actions)
    from headstart.report import maps

    return maps.figure(thing)


def of_study(study: Study) -> Iterator[tuple[str, Figure]]:
    """The source, and the best policy of each method that used it, after their captions."""
    if study.source and study.source.kind in DRAWN:
        given = "file" in study.about["settings"]["source"]
        yield "The source." if given else "The first seed's source.", figure(registry.from_stored(study.source))
    for method in study.verdicts:
        if method in study.best and study.best[method].kind in DRAWN:
            run = "first" if study.paired else "best"
            yield f"{method}: its {run} run, after learning.", figure(registry.from_stored(study.best[method]))


def encoded(picture: Figure, kind: str) -> bytes:
    """The contents of a picture's file."""
    file = io.BytesIO()
    with matplotlib.rc_context({"svg.hashsalt": "headstart"}), warnings.catch_warnings():
        warnings.filterwarnings("ignore", "Glyph .* missing")  # a name in a script that the font lacks
        metadata = {"Creator": outputs.SIGNATURE} | ({"Date": None} if kind == "svg" else {})
        picture.savefig(file, format=kind, dpi=150, bbox_inches="tight", metadata=metadata)
    return file.getvalue()


def address(picture: Figure) -> str:
    """The picture as a `data:` address."""
    return "data:image/svg+xml;base64," + base64.b64encode(encoded(picture, "svg")).decode()
