"""Lists the time that graphs take, by op."""

import collections
import contextvars
from typing import Any, NamedTuple

from tfops._native.program import current_timer

_MOST_NAMED = 4  # Of the ops that a fused node replaces.


class OpTime(NamedTuple):
    """`fuses` names the ops that a fused op ran in one step."""

    op: str
    fuses: tuple[str, ...]
    calls: int
    seconds: float


OpTime.__module__ = "tfops.profiler"


class _Timer:
    def __init__(self) -> None:
        self.nanoseconds = 0
        self.totals: dict[tuple[str, tuple[str, ...]], list[int]] = collections.defaultdict(
            lambda: [0, 0]
        )

    def add(self, line: Any, calls: int, nanoseconds: int) -> None:
        if nanoseconds:
            total = self.totals[line.op, tuple(dict.fromkeys(line.fuses))]
            total[0] += calls if line.kernel is not None else 0
            total[1] += nanoseconds
            self.nanoseconds += nanoseconds


def _label(time: OpTime) -> str:
    named = list(time.fuses[:_MOST_NAMED])
    if len(time.fuses) > _MOST_NAMED:
        named.append("...")
    return f"{time.op} ({', '.join(named)})" if named else time.op


class Profile:
    """Within `with`, times the functions and signatures that this thread calls.

    It shows what really runs, after the passes. Eager ops are not timed, nor is anything while a
    tape or an op callback watches.
    """

    def __init__(self) -> None:
        self._timer = _Timer()
        self._tokens: list[contextvars.Token[Any]] = []

    def __enter__(self) -> "Profile":
        self._tokens.append(current_timer.set(self._timer))
        return self

    def __exit__(self, *_: object) -> None:
        current_timer.reset(self._tokens.pop())

    @property
    def ops(self) -> list[OpTime]:
        """The time of each op, the longest first."""
        totals = self._timer.totals.items()
        times = [OpTime(op, fuses, calls, ns / 1e9) for (op, fuses), (calls, ns) in totals]
        return sorted(times, key=lambda each: -each.seconds)

    def __str__(self) -> str:
        times, total = self.ops, self._timer.nanoseconds / 1e9
        lines = [f"{'share':>6} {'ms':>10} {'calls':>9} {'µs a call':>10}  op"]
        for each in times:
            per_call = f"{1e6 * each.seconds / each.calls:.2f}" if each.calls else ""
            lines.append(
                f"{each.seconds / total:6.1%} {1e3 * each.seconds:10.3f} {each.calls or '':>9} "
                f"{per_call:>10}  {_label(each)}"
            )
        return "\n".join([*lines, f"{'':6} {1e3 * total:10.3f} {'':20}  in all"])
