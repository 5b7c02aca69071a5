"""ROS occupancy maps: a YAML file and the image that it names."""

import math
import os
import warnings
from pathlib import Path, PureWindowsPath
from typing import Any

import numpy as np

from headstart.core.errors import HeadstartError, between, one_of
from headstart.grid.cells import MAX_SIDE
from headstart.grid.frame import MAX_PIXELS, Frame, edges
from headstart.grid.readers.reading import Reading

_UNKNOWN = 205  # the grey that map savers write for it
_MAX_YAML = 16_384  # bytes


def read(path: Path, cell_size: float | None) -> Reading:
    """Occupied and unknown pixels are walls. Row 0 is the image's top row, which is the world's highest."""
    fields = _fields(path)
    mode = one_of(f"mode in {path}:", str(fields.get("mode", "trinary")).lower(), ("trinary", "scale", "raw"))
    resolution = _number(path, fields, "resolution", 1e-6, 1e6)
    if cell_size is not None and cell_size < resolution * (1 - 1e-6):
        raise HeadstartError(f"--cell-size must be at least the {resolution:g} m of a pixel in {path}")
    pixels_a_cell = max(1.0, (cell_size or 0) / resolution)
    image = _image(path, fields["image"])
    thirds, opaque = _pixels(image, pixels_a_cell, resolution)
    grey = np.arange(3 * 255 + 1) / 3
    unknown = np.zeros(len(grey), bool)
    if mode == "raw":
        levels = np.where(grey.round() < 100, grey.round(), np.inf)
    else:
        free, occupied = (_number(path, fields, key, 0, 1) for key in ("free_thresh", "occupied_thresh"))
        if free >= occupied:
            raise HeadstartError(f"{path}: free_thresh must be below occupied_thresh")
        light = 255 - grey if _number(path, {"negate": 0} | fields, "negate", 0, 1) else grey
        occupancy = 1 - light / 255
        graded = np.rint(100 * (occupancy - free) / (occupied - free)) if mode == "scale" else np.inf
        levels = np.where(occupancy >= occupied, np.inf, np.where(occupancy <= free, 0, graded))
        unknown = (light.round() == _UNKNOWN) & (mode == "trinary")
    costs = _downsample(np.where(opaque, levels.astype(np.float32)[thirds], np.inf), pixels_a_cell)
    overruled = _downsample(unknown[thirds], pixels_a_cell) & np.isfinite(costs)
    costs[overruled] = np.inf
    note = (
        f"{path.name}: {overruled.sum():,} of its cells have the grey that ROS saves for unknown ({_UNKNOWN}), "
        "so they are walls, although its free_thresh would make them free."
    )
    origin = _origin(fields.get("origin"))
    frame = origin and Frame(*origin, resolution, thirds.shape[0], thirds.shape[1], pixels_a_cell)
    return Reading(costs, frame=frame, files=(image,), notes=(note,) * bool(overruled.any()))


def _image(path: Path, name: str) -> Path:
    """A map saver writes the path as it was typed, which goes stale when the map is moved."""
    image, beside = path.parent / name, path.parent / PureWindowsPath(name).name
    if not os.path.exists(image) and os.path.isfile(beside):  # noqa: PTH110, PTH113
        raise HeadstartError(
            f"{path} names the image {name}, which is not there, but {beside} lies beside it; "
            f"if that is the one, write 'image: {beside.name}'"
        )
    return image


def _origin(given: Any) -> tuple[float, float, float] | None:
    """Only metres need it, so a map without one still opens. Some savers write a yaw of nan for 0."""
    try:
        x, y, yaw = map(float, given if isinstance(given, list) else ())
    except (TypeError, ValueError):
        return None
    return (x, y, yaw if math.isfinite(yaw) else 0.0) if math.isfinite(x + y) else None


def _fields(path: Path) -> dict[str, Any]:
    import yaml

    if path.stat().st_size > _MAX_YAML:
        raise HeadstartError(f"{path} is too long for a ROS map's description, which has about seven lines")
    try:
        fields = yaml.load(path.read_bytes(), yaml.BaseLoader)  # only text, lists and mappings
    except (yaml.YAMLError, RecursionError) as error:
        raise HeadstartError(f"{path} is not valid YAML: {str(error)[:200]}") from error
    if not isinstance(fields, dict) or not isinstance(fields.get("image"), str):
        raise HeadstartError(f"{path} is not a ROS map: it needs a line such as 'image: map.pgm'")
    return {key: value for key, value in fields.items() if isinstance(value, str) or key == "origin"}


def _number(path: Path, fields: dict[str, Any], key: str, least: float, most: float) -> float:
    if key not in fields:
        raise HeadstartError(f"{path} is not a ROS map: it needs a number for '{key}'")
    text = str(fields[key]).lower()
    try:
        value: object = float({"true": "1", "false": "0"}.get(text, text))
    except ValueError:
        value = text[:40]
    return between(f"{path}: {key}", value, least, most)


def _pixels(path: Path, pixels_a_cell: float, resolution: float) -> tuple[np.ndarray, np.ndarray]:
    """The sum of each pixel's red, green and blue, and whether it is opaque."""
    from PIL import Image

    try:
        with (
            warnings.catch_warnings(action="ignore"),
            Image.open(path, formats=["PPM", "PNG", "BMP", "JPEG", "TIFF"]) as image,
        ):
            side = max(image.size)
            size = f"{path} has {image.height:,} x {image.width:,} pixels"
            if side > MAX_PIXELS:
                raise HeadstartError(f"{size}, above the limit of {MAX_PIXELS} x {MAX_PIXELS}; crop or shrink it")
            if side / pixels_a_cell > MAX_SIDE:
                raise HeadstartError(
                    f"{size}, above the limit of {MAX_SIDE} x {MAX_SIDE} cells; give --cell-size {2 * resolution:g}"
                )
            deep = image.mode.startswith("I")  # Pillow would clip 16 bits to 8 instead of scaling them
            shallow = Image.fromarray((np.asarray(image) >> 8).astype(np.uint8)) if deep else image
            colours = np.asarray(shallow.convert("RGBA"))
    except (OSError, ValueError, SyntaxError, Image.DecompressionBombError) as error:
        raise HeadstartError(f"cannot read the image {path}: {getattr(error, 'strerror', None) or error}") from error
    return colours[..., 0].astype(np.uint16) + colours[..., 1] + colours[..., 2], colours[..., 3] == 255


def _downsample(pixels: np.ndarray, pixels_a_cell: float) -> np.ndarray:
    """A cell takes the highest value among its pixels, so that no wall is lost."""
    for axis in (0, 1) if pixels_a_cell > 1 else ():
        pixels = np.maximum.reduceat(pixels, edges(pixels.shape[axis], pixels_a_cell)[:-1], axis)
    return pixels
