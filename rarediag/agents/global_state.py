"""Making an agent seeds the process's random generators and sets its threads, which a calling program also uses."""

import random
import threading
from collections.abc import Iterator
from contextlib import contextmanager

import numpy as np
import torch
from threadpoolctl import threadpool_limits

_ONE_AT_A_TIME = threading.RLock()  # two agents would draw from each other's streams


def use_one_thread() -> None:
    """For networks this small it is faster, by far on a busy machine, and the sums do not depend on the cores."""
    torch.set_num_threads(1)
    threadpool_limits(1, user_api="blas")


@contextmanager
def undisturbed() -> Iterator[None]:
    """Put them all back afterwards."""
    with _ONE_AT_A_TIME, torch.random.fork_rng(devices=[]), threadpool_limits(user_api="blas"):
        python, numpy, threads = random.getstate(), np.random.get_state(), torch.get_num_threads()
        try:
            yield
        finally:
            random.setstate(python)
            np.random.set_state(numpy)
            torch.set_num_threads(threads)
