"""How long a planner may search."""

from rarediag.compiled import working_clock

OPERATIONS_PER_SECOND = 2e8  # a cautious figure for a compiled loop


class Budget:
    """A number of seconds. With `clock=False` they are counted from the work done, so that results repeat exactly."""

    def __init__(self, seconds: float, clock: bool = True) -> None:
        self._seconds, self._clock = seconds, clock
        self._started = working_clock()
        self._operations = 0.0

    @property
    def left(self) -> float:
        used = working_clock() - self._started if self._clock else self._operations / OPERATIONS_PER_SECOND
        return self._seconds - used

    def grant(self, operations: float) -> bool:
        """Whether there is time for a piece of work that cannot be interrupted. If so, it is counted as done."""
        if operations / OPERATIONS_PER_SECOND > self.left:
            return False
        self._operations += operations
        return True

    @property
    def operations(self) -> float:
        """How much work there is time for."""
        return max(self.left, 0) * OPERATIONS_PER_SECOND

    def part(self, share: float) -> "Budget":
        """A budget of `share` of what is left."""
        seconds = share * max(self.left, 0)
        self._operations += seconds * OPERATIONS_PER_SECOND
        return Budget(seconds, self._clock)
