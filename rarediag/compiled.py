"""Compile hot loops with numba.

numba's cache does not notice a change in another file, so kernels keep to their own module. The one exception is
the tabular learners' use of `model.mdp`: after editing that, delete their `__pycache__`. Do so too after
renaming a NamedTuple that a kernel takes, since the cache names it.
"""

import time
from collections.abc import Callable
from typing import Any, TypeVar, cast

import numba
from numba.core import event

Function = TypeVar("Function", bound=Callable)

_COMPILING = event.TimingListener()
event.register("numba:compiler_lock", _COMPILING)


def working_clock() -> float:
    """Seconds on a clock that stands still while kernels compile or load, so that a first run is timed as the next."""
    compiling = _COMPILING.duration if _COMPILING.done else 0.0
    return time.perf_counter() - compiling


def kernel(function: Function, **options: Any) -> Function:
    """Compile `function` at its first call, and keep the machine code on disk for later processes."""
    options = {"error_model": "numpy", "_nrt": True, **options}
    try:
        return cast(Function, numba.njit(cache=True, **options)(function))
    except RuntimeError:  # no writable cache folder: compile in every process
        return cast(Function, numba.njit(**options)(function))


def lean_kernel(function: Function) -> Function:
    """A kernel that makes no array. It then counts no references, which can cost more than its arithmetic."""
    return kernel(function, _nrt=False)


def summing_kernel(function: Function) -> Function:
    """A kernel whose sums may be taken in any order, as BLAS takes them, so that they vectorise."""
    return kernel(function, fastmath={"reassoc", "contract"})


def inlined(function: Function) -> Function:
    """Compile `function` into the kernels that call it, which spares them a call that passes arrays."""
    return cast(Function, numba.njit(inline="always")(function))
