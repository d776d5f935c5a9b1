"""Ctrl-C and SIGTERM, in a command and in its workers."""

import os
import signal
import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from typing import Any

_SIGNALS = (signal.SIGINT, signal.SIGTERM)


@contextmanager
def on_signals(stop: Callable[[], None]) -> Iterator[None]:
    """A first Ctrl-C or SIGTERM calls `stop`, and a second one interrupts at once."""
    if threading.current_thread() is not threading.main_thread():  # where Python sends no signal
        yield
        return

    def handle(*_: Any) -> None:
        for number in _SIGNALS:
            signal.signal(number, signal.default_int_handler)
        with suppress(OSError):  # unbuffered, since the signal may have come in the middle of a print
            os.write(2, b"\nStopping at a checkpoint; a second Ctrl-C stops at once.\n")
        stop()

    previous = [signal.signal(number, handle) for number in _SIGNALS]
    try:
        yield
    finally:
        for number, handler in zip(_SIGNALS, previous, strict=True):
            signal.signal(number, handler)


@contextmanager
def deaf_workers() -> Iterator[None]:
    """Workers started inside inherit a blocked Ctrl-C, which would else end one that is still loading in a traceback.

    Another thread must be running to receive it, as the progress display's does.
    """
    if not hasattr(signal, "pthread_sigmask"):  # Windows
        yield
        return
    from multiprocessing import resource_tracker

    from joblib.externals.loky.backend import resource_tracker as loky_tracker

    for tracker in resource_tracker, loky_tracker:
        tracker.ensure_running()  # starting one unblocks the signal
    previous = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, previous)


def tie_to(parent: int) -> None:
    """Leave Ctrl-C and SIGTERM to the command, which stops jobs cleanly, and do not outlive it if it is killed."""
    if signal.getsignal(signal.SIGINT) == signal.SIG_IGN and signal.getsignal(signal.SIGTERM) == signal.SIG_IGN:
        return
    for number in _SIGNALS:
        signal.signal(number, signal.SIG_IGN)

    def watch() -> None:
        while os.getppid() == parent:
            time.sleep(0.1)
        os._exit(1)

    threading.Thread(target=watch, daemon=True).start()
