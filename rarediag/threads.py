"""Keep NumPy's matrix products on one thread while a function runs or an agent learns.

A command does so for its whole process. The products are small and many. On a busy machine their threads wait on
each other, which can take ten times as long.
"""

from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from threading import Lock

from threadpoolctl import threadpool_limits


class _SharedLimit:
    """The limit is the process's, so of calls that overlap, the first sets it and the last lifts it."""

    def __init__(self) -> None:
        self._lock, self._lifting, self._calls = Lock(), ExitStack(), 0

    @contextmanager
    def __call__(self) -> Iterator[None]:
        with self._lock:
            if not self._calls:
                self._lifting.enter_context(threadpool_limits(1, user_api="blas"))
            self._calls += 1
        try:
            yield
        finally:
            with self._lock:
                self._calls -= 1
                if not self._calls:
                    self._lifting.close()


one_thread = _SharedLimit()
