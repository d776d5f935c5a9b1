"""Compile hot loops with numba.

numba's cache does not notice a change in another file, so kernels keep to their own module. The one exception is
the tabular learners' use of `model.mdp`: after editing that, delete their `__pycache__`.
"""

from collections.abc import Callable
from typing import TypeVar, cast

import numba

Function = TypeVar("Function", bound=Callable)


def kernel(function: Function) -> Function:
    """Compile `function` at its first call, and keep the machine code on disk for later processes."""
    try:
        return cast(Function, numba.njit(cache=True, error_model="numpy")(function))
    except RuntimeError:  # no writable cache folder: compile in every process
        return cast(Function, numba.njit(error_model="numpy")(function))


def inlined(function: Function) -> Function:
    """Compile `function` into the kernels that call it, which spares them a call that passes arrays."""
    return cast(Function, numba.njit(inline="always")(function))
