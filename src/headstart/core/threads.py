"""One BLAS thread, which is faster on matrices this small, and rounds alike on every machine."""

import functools
import sys
from contextlib import AbstractContextManager

from threadpoolctl import ThreadpoolController


def one_thread() -> AbstractContextManager:
    """Limit every numerical library that is loaded, until the block ends."""
    return _libraries(len(sys.modules)).limit(limits=1)


@functools.lru_cache(maxsize=1)
def _libraries(modules: int) -> ThreadpoolController:
    """Finding them takes as long as a short run, and only an import can add one."""
    return ThreadpoolController()
