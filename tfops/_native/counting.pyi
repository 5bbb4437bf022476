from tfops._native.tensor import Tensor

def dense(
    values: Tensor, weights: Tensor, binary_output: bool, minlength: int, maxlength: int
) -> tuple[Tensor, Tensor, Tensor]: ...
def ragged(
    splits: Tensor,
    values: Tensor,
    weights: Tensor,
    binary_output: bool,
    minlength: int,
    maxlength: int,
) -> tuple[Tensor, Tensor, Tensor]: ...
def sparse(
    indices: Tensor,
    values: Tensor,
    dense_shape: Tensor,
    weights: Tensor,
    binary_output: bool,
    minlength: int,
    maxlength: int,
) -> tuple[Tensor, Tensor, Tensor]: ...
