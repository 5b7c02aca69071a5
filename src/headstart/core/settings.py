"""Comparing the settings that a checkpoint or a study's folder holds with those of the call that resumes it."""

import json
from typing import Any

# Fingerprints mean nothing to people, so a change in one is put in words.
_FINGERPRINTS = {"code": "other code or keywords", "behaviour": "other behaviour (an episode no longer replays)"}


def difference(saved: dict[str, Any], asked: dict[str, Any]) -> str | None:
    """The first setting that differs, such as "seed=0, not 1". One that is missing counts as None, the default."""
    return _difference(saved, json.loads(json.dumps(asked)), ())


def _difference(old: Any, new: Any, keys: tuple[str, ...]) -> str | None:
    if old == new or keys[-1:] == ("format",):  # the version in which a mapping was written
        return None
    if keys and keys[-1] in _FINGERPRINTS:
        return f"{_FINGERPRINTS[keys[-1]]} in its {' '.join(keys[:-1]) or 'task'}"
    if isinstance(old, dict) and isinstance(new, dict):
        return next(filter(None, (_difference(old.get(key), new.get(key), (*keys, key)) for key in old | new)), None)
    was, now = ("the default" if value is None else f"{value!s:.60}" for value in (old, new))
    return f"{' '.join(key for key in keys if key != 'name')}={was}, not {now}"
