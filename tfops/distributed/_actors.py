"""A table's shards as Ray actors: calls to all of them at once, and what a failure means."""

import collections
import contextlib
import dataclasses
import threading
import time
from collections.abc import Mapping
from typing import Any

import ray

from tfops._base import errors
from tfops._dispatch.context import context
from tfops._ops.tables.embedding_rows import Evicted
from tfops.distributed._connection import (
    connection_id,
    ensure_ray,
    is_inherited,
    refuse_if_inherited,
)
from tfops.distributed._ctrl_c import ctrl_c_deferred
from tfops.distributed._shard import Shard
from tfops.distributed._transfer import pack, unpack

_REFILLS = "load", "start"  # The calls after which all shards agree again.
# A repeated or reordered call would apply a step twice, or on one shard before another.
_FIXED_OPTIONS = ("max_concurrency", "max_task_retries", "allow_out_of_order_execution", "name")
_REMEDY = "`restore()` goes back to the last save"
_LONGEST_WAIT = 1e6  # In seconds. Ray counts milliseconds in an integer.


def _with_defaults(given: Mapping[str, Any]) -> dict[str, Any]:
    options = {"num_cpus": 0, "scheduling_strategy": "SPREAD", **given}
    if options["scheduling_strategy"] == "SPREAD":
        # Ray places an actor that asks for nothing at random. A share of a CPU would do too, but
        # it would keep a task that needs the whole CPU from ever running.
        options["memory"] = options.get("memory") or 2**20
    # Only a restart by Ray reaches every process that has the table. A restarted shard refuses
    # calls until it is restored, so a limit would protect nothing.
    return {**options, "max_restarts": -1}


def _outcomes(pending: list[Any]) -> list[Any]:
    """Each call's result or error. Raises DeadlineExceededError after the operation timeout."""
    limit = context()._rendezvous.timeout
    timeout = limit if limit is not None and limit < _LONGEST_WAIT else None
    start = time.monotonic()
    with contextlib.suppress(ray.exceptions.RayError):
        return list(ray.get(pending, timeout=timeout))
    # One `get` is quicker, but does not say which call failed.
    left = None if timeout is None else max(0, start + timeout - time.monotonic())
    if late := ray.wait(pending, num_returns=len(pending), timeout=left)[1]:
        milliseconds = 1000 * (timeout or 0)
        message = f"{len(late)} of the table's shards did not answer within {milliseconds:g} ms"
        raise errors.DeadlineExceededError(None, None, message)
    return list(map(_outcome, pending))


def _outcome(finished: Any) -> Any:
    try:
        return ray.get(finished)
    except ray.exceptions.RayError as error:
        return error


def _first_failure(results: list[Any]) -> errors.OpError | None:
    return next((each for each in results if isinstance(each, errors.OpError)), None)


@dataclasses.dataclass
class Write:
    """A call that changes shards, from its sending until the rows that it evicted are queued."""

    method: str
    pending: dict[int, Any] = dataclasses.field(default_factory=dict)  # Ray's call, by shard.
    is_abandoned: bool = False  # Its caller has stopped waiting.
    results: list[Any] | None = None  # Each shard's answer or error.
    unqueued: list[Evicted] | None = None  # Those rows once joined, and empty once queued.


class Actors:
    def __init__(self, count: int, options: Mapping[str, Any]) -> None:
        if fixed := [name for name in _FIXED_OPTIONS if name in options]:
            raise ValueError(f"ShardedTable: `actor_options` cannot set {fixed[0]!r}")
        ensure_ray()
        self._connection = connection_id()
        self.count, self.options = count, dict(options)
        self._handles = [self._start(shard) for shard in range(count)]
        self._is_original = True  # And not a copy that was passed through Ray.
        self._sending = threading.Lock()  # So that every shard sees calls in the same order.
        self._fault: tuple[int, str] | None = None  # Why the shards may disagree.
        self.writes: collections.deque[Write] = collections.deque()  # ShardedRows empties it.

    def __getstate__(self) -> dict[str, Any]:
        return dict(vars(self), _sending=None, _is_original=False, writes=collections.deque())

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _sending=threading.Lock(), _connection=connection_id())

    def _start(self, shard: int) -> Any:
        actor: Any = ray.remote(Shard)
        return actor.options(**_with_defaults(self.options)).remote(shard, self.count)

    def call(
        self, method: str, arguments: Mapping[int, tuple[Any, ...]], *, writes: bool = False
    ) -> list[Any]:
        """Calls the listed shards, all in flight together, and waits for every one."""
        self.settle_abandoned()
        packed = {shard: pack(each) for shard, each in arguments.items()}
        if writes:
            results = self._write(method, packed)
        else:
            pending: dict[int, Any] = {}
            with self._sending:
                self._check_usable(method)
                self._send(method, packed, pending)
            results = self._await(pending)
        if failure := _first_failure(results):
            raise failure
        if method in _REFILLS:
            self._fault = None
        return results

    def _write(self, method: str, packed: dict[int, Any]) -> list[Any]:
        write = Write(method)
        try:
            with ctrl_c_deferred(), self._sending:
                self._check_usable(method)
                self.writes.append(write)
                before = self._fault
                # It stays if sending is cut short.
                self._fault = errors.ABORTED, f"a write reached only some shards; {_REMEDY}"
                self._send(method, packed, write.pending)
                self._fault = before
            return self._settle(write)
        except BaseException:
            write.is_abandoned = True
            raise

    def _send(self, method: str, packed: dict[int, Any], pending: dict[int, Any]) -> None:
        for shard, each in packed.items():
            pending[shard] = self._handles[shard].run.remote(method, *each)

    def _await(self, pending: dict[int, Any]) -> list[Any]:
        outcomes = map(self._explained, pending, _outcomes(list(pending.values())))
        return list(map(unpack, outcomes))

    def _settle(self, write: Write) -> list[Any]:
        results = self._await(write.pending)
        with self._sending:
            if write.results is None:  # Or another thread was quicker.
                if failure := _first_failure(results):
                    message = f"a write failed, so the shards disagree; {_REMEDY}"
                    self._fault = failure.error_code, f"{message}. The cause: {failure.message}"
                write.results = results
        return results

    def settle_abandoned(self) -> None:
        """A write that nobody waited for may have failed on some shards, like any other."""
        refuse_if_inherited()
        for write in self.writes.copy():
            if write.is_abandoned and write.results is None:
                self._check_open()
                self._settle(write)

    def call_all(self, method: str, *arguments: Any, writes: bool = False) -> list[Any]:
        return self.call(method, dict.fromkeys(range(self.count), arguments), writes=writes)

    def _explained(self, shard: int, result: Any) -> Any:
        """Turns a failure into an OpError that names the shard."""
        name = f"shard {shard} of {self.count}"
        if isinstance(result, ray.exceptions.RayTaskError):
            return errors.InternalError(None, None, f"{name} failed: {result}")
        if isinstance(result, ray.exceptions.RayError):
            result = errors.UnavailableError(None, None, f"Ray reports {result}")
        if isinstance(result, errors.UnavailableError):
            message = f"{name} is lost, and {_REMEDY}: {result.message}"
            return errors.UnavailableError(None, None, message)
        if isinstance(result, errors.OpError):
            return errors.from_code(result.error_code, f"{name}: {result.message}")
        return result

    def _is_connected(self) -> bool:
        return self._connection is not None and self._connection == connection_id()

    def _check_open(self) -> None:
        if not self._handles:
            raise errors.FailedPreconditionError(None, None, "the sharded table is closed")
        if not self._is_connected():  # Or the next call could start another Ray.
            raise errors.UnavailableError(None, None, "every shard is lost: Ray was shut down")

    def _check_usable(self, method: str) -> None:
        self._check_open()
        if self._fault is not None and method not in _REFILLS:
            raise errors.from_code(*self._fault)

    def await_restarts(self) -> None:
        """Waits for the actors that Ray is restarting, and replaces those that it gave up.

        Only the original does the latter. If each copy did, each would have a shard of its own.
        """
        refuse_if_inherited()
        self._check_open()
        pings = [each.run.options(max_task_retries=-1).remote("ping") for each in self._handles]
        for shard, outcome in enumerate(_outcomes(pings)):
            if not isinstance(outcome, ray.exceptions.RayError):
                continue
            if not self._is_original:
                message = (
                    f"shard {shard} of {self.count} has ended for good. Call `restore()` where the "
                    f"table was made and pass it on again, or use `load`. Ray reports {outcome}"
                )
                raise errors.UnavailableError(None, None, message)
            ray.kill(self._handles[shard])  # So that no copy can go on using it.
            self._handles[shard] = self._start(shard)

    def close(self) -> None:
        if is_inherited():  # The shards are the parent's.
            return
        with self._sending:
            handles, self._handles = self._handles, []
        if self._is_connected():
            for handle in handles:
                ray.kill(handle)
