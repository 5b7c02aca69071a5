"""What we rely on inside Numba. If one of these fails after an upgrade, `core/numba_internals.py` must follow."""

import inspect
import re
from pathlib import Path

import numba
import pytest
from numba.core.caching import FunctionCache
from numba.extending import intrinsic

import headstart
from headstart.core import numba_internals


def cached():
    dispatcher = numba.njit(lambda: 3)
    numba_internals.keep_on_disk(dispatcher)
    return dispatcher


@pytest.mark.parametrize("name", ["_index_key", "load_overload", "_load_overload", "save_overload"])
def test_the_cache_has_the_methods_that_we_replace(name):
    assert len(inspect.signature(getattr(FunctionCache, name)).parameters) == 3


@pytest.mark.parametrize("suffix", ["nbi", "nbc"])
@pytest.mark.parametrize("damage", [lambda data: b"", lambda data: data[:-30], lambda data: bytes(len(data))])
def test_a_damaged_entry_is_a_miss_and_is_replaced(tmp_path, monkeypatch, suffix, damage):
    monkeypatch.setattr(numba.config, "CACHE_DIR", str(tmp_path))

    def hits():
        function = cached()
        assert function() == 3
        return len(function.stats.cache_hits)

    assert [hits(), hits()] == [0, 1]
    (file,) = tmp_path.rglob(f"*.{suffix}")
    file.write_bytes(damage(file.read_bytes()))
    assert [hits(), hits()] == [0, 1]


def test_the_function_being_typed_is_known():
    modules = []

    @intrinsic
    def spy(context):
        modules.append(numba_internals.module_being_typed(context))
        return numba.none(), lambda *call: None

    numba.njit(lambda: spy())()
    assert set(modules) == {__name__}


def test_no_other_file_reaches_inside_numba():
    files = Path(headstart.__file__).parent.rglob("*.py")
    inside = [file.name for file in files if re.search(r"numba\.(core|cpython|np)\b", file.read_text())]
    assert inside == ["numba_internals.py"]
