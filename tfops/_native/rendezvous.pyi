from tfops._base.dtype import DType
from tfops._native.tensor import Tensor
from tfops._native.transport import Member

class Rendezvous:
    timeout: float | None
    member: Member | None
    def send(
        self,
        tensor: Tensor,
        tensor_name: str,
        send_device: str,
        incarnation: int,
        recv_device: str,
        client_terminated: bool,
    ) -> None: ...
    def recv(
        self,
        tensor_type: DType,
        tensor_name: str,
        send_device: str,
        incarnation: int,
        recv_device: str,
        client_terminated: bool,
    ) -> Tensor: ...
