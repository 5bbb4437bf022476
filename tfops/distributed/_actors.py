"""A table's shards as Ray actors: calls to all of them at once, and what a failure means."""

import threading
from collections.abc import Mapping
from typing import Any

import ray

from tfops._base import errors
from tfops.distributed._local_ray import ensure_ray
from tfops.distributed._shard import Shard
from tfops.distributed._transfer import pack, unpack

_DEFAULT_OPTIONS = {"num_cpus": 0, "max_restarts": -1, "scheduling_strategy": "SPREAD"}
# A repeated or reordered call would apply a step twice, or on one shard before another.
_FIXED_OPTIONS = ("max_concurrency", "max_task_retries", "allow_out_of_order_execution", "name")
_REMEDY = "`restore()` goes back to the last save"


def _outcomes(pending: list[Any]) -> list[Any]:
    """Each call's result or error. One `get` is quicker, but does not say which call failed."""
    try:
        return list(ray.get(pending))
    except ray.exceptions.RayError as error:
        return [error] if len(pending) == 1 else [_outcomes([each])[0] for each in pending]


def _connection() -> tuple[str, str] | None:
    """Tells one `ray.init` from the next, in which the earlier handles mean nothing."""
    if not ray.is_initialized():
        return None
    context = ray.get_runtime_context()
    return context.get_node_id(), context.get_job_id()


class Actors:
    def __init__(self, count: int, options: Mapping[str, Any]) -> None:
        if fixed := [name for name in _FIXED_OPTIONS if name in options]:
            raise ValueError(f"ShardedTable: `actor_options` cannot set {fixed[0]!r}")
        ensure_ray()
        self._connection = _connection()
        self.count, self.options = count, dict(options)
        self._handles = [self._start(shard) for shard in range(count)]
        self._sending = threading.Lock()  # So that every shard sees calls in the same order.
        self._fault: tuple[int, str] | None = None  # Why the shards may disagree.

    def __getstate__(self) -> dict[str, Any]:
        return {**vars(self), "_sending": None}

    def __setstate__(self, state: dict[str, Any]) -> None:
        vars(self).update(state, _sending=threading.Lock(), _connection=_connection())

    def _start(self, shard: int) -> Any:
        actor: Any = ray.remote(Shard)
        return actor.options(**{**_DEFAULT_OPTIONS, **self.options}).remote(shard, self.count)

    def call(
        self, method: str, arguments: Mapping[int, tuple[Any, ...]], *, writes: bool = False
    ) -> list[Any]:
        """Calls the listed shards, all in flight together, and waits for every one."""
        packed = {shard: pack(each) for shard, each in arguments.items()}
        with self._sending:
            self._check_open()
            if self._fault is not None and method != "load":
                raise errors.from_code(*self._fault)
            before = self._fault
            if writes:  # It stays if sending is interrupted.
                self._fault = errors.ABORTED, f"a write reached only some shards; {_REMEDY}"
            pending = [self._handles[n].run.remote(method, *each) for n, each in packed.items()]
            self._fault = before
        results = list(map(self._explained, packed, _outcomes(pending)))
        for result in results:
            if isinstance(result, errors.OpError):
                if writes:
                    message = f"a write failed, so the shards disagree; {_REMEDY}"
                    with self._sending:
                        self._fault = result.error_code, f"{message}. The cause: {result.message}"
                raise result
        if method == "load":
            self._fault = None
        return list(map(unpack, results))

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
        return self._connection is not None and self._connection == _connection()

    def _check_open(self) -> None:
        if not self._handles:
            raise errors.FailedPreconditionError(None, None, "the sharded table is closed")
        if not self._is_connected():  # Or the next call could start another Ray.
            raise errors.UnavailableError(None, None, "every shard is lost: Ray was shut down")

    def await_restarts(self) -> None:
        """Waits for the actors that Ray is restarting, and replaces those that it gave up."""
        self._check_open()
        pings = [each.run.options(max_task_retries=-1).remote("ping") for each in self._handles]
        for shard, ping in enumerate(pings):
            try:
                ray.get(ping)
            except ray.exceptions.RayActorError:
                self._handles[shard] = self._start(shard)

    def close(self) -> None:
        with self._sending:
            handles, self._handles = self._handles, []
        if self._is_connected():
            for handle in handles:
                ray.kill(handle)
