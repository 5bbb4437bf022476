from tfops._native.tensor import Tensor
from tfops._native.waiting import Deadline

class Member:
    task: int
    task_count: int
    def await_complete(self, deadline: Deadline) -> bool: ...
    def leave(self) -> None: ...
    def incarnation_of(self, task: int) -> int: ...
    def send(
        self, peer: int, incarnation: int, key: bytes, tensors: tuple[Tensor, ...]
    ) -> None: ...
    def call(
        self,
        peer: int,
        incarnation: int,
        tensors: tuple[Tensor, ...],
        reply_key: bytes,
        deadline: Deadline,
    ) -> list[Tensor] | None: ...
    def receive_call(self) -> tuple[int, list[Tensor]]: ...

def join(
    root: bytes, group: bytes, task: int, task_count: int, deadline: Deadline
) -> Member | None: ...
