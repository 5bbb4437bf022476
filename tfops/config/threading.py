"""The threads that share a large batch. Results never depend on their number."""

from tfops._base.public import publish
from tfops.config._thread_count import (
    get_intra_op_parallelism_threads,
    set_intra_op_parallelism_threads,
)

__all__ = ["get_intra_op_parallelism_threads", "set_intra_op_parallelism_threads"]

publish(globals())
