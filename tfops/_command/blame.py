"""Finds the row, and the column, that made a batch fail, by trying parts of it again."""

from collections.abc import Callable, Iterable

from tfops._base.errors import OpError
from tfops._command.batches import Batch, as_list
from tfops._command.failures import BadValue, Refusal, shown

FAILURES = BadValue, OpError, TypeError, ValueError
_MOST_TRIES = 64  # For a good row to compare with.


def _failure(call: Callable[[Batch], object], batch: Batch) -> Exception | None:
    try:
        call(batch)
    except FAILURES as error:
        return error
    return None


def _narrowed(
    call: Callable[[Batch], object], batch: Batch, error: Exception
) -> tuple[Batch, Exception]:
    """The first row that fails alone, or else rows that fail only together."""
    while len(batch) > 1:
        middle = len(batch) // 2
        for half in batch[:middle], batch[middle:]:
            if (found := _failure(call, half)) is not None:
                batch, error = half, found
                break
        else:
            break
    return batch, error


def _guilty_columns(
    call: Callable[[Batch], object], bad: Batch, others: Iterable[Batch]
) -> list[str]:
    """Those whose value makes a good row fail. If that cannot be told, it may be any."""
    good = next((each for each in others if _failure(call, each) is None), None)
    if good is None:
        return []
    return [
        name
        for name, values in bad.columns.items()
        if _failure(call, Batch({**good.columns, name: values}, bad.rows)) is not None
    ]


def refusal_of(
    call: Callable[[Batch], object], batch: Batch, error: Exception, earlier: Batch | None
) -> Refusal:
    """`call(batch)` has raised `error`, and `earlier` is a batch for which it did not."""
    bad, error = _narrowed(call, batch, error)
    if isinstance(error, BadValue):
        return Refusal(f"{bad.place}, column {error.column!r}: {error}")
    if len(bad) > 1:
        return Refusal(
            f"{bad.place}: the model fails on these rows together, but not on half of them. Try a "
            f"smaller --batch-size, or 1. It says: {error}"
        )
    sources = [batch] if earlier is None else [earlier[:1], batch]
    others = (e[n : n + 1] for e in sources for n in range(min(len(e), _MOST_TRIES)))
    names = list(bad.columns) if len(bad.columns) == 1 else _guilty_columns(call, bad, others)
    if len(names) == 1:
        value = shown(as_list(bad.columns[names[0]])[0])
        return Refusal(f"{bad.place}, column {names[0]!r}: the model refuses {value}: {error}")
    values = ", ".join(
        f"{e!r} is {shown(as_list(bad.columns[e])[0])}" for e in names or bad.columns
    )
    return Refusal(f"{bad.place}: the model refuses this row, in which {values}: {error}")
