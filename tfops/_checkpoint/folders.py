"""A folder of checkpoints, whose file `checkpoint` says in protobuf's text which is the latest."""

import glob
import os
import warnings

from google.protobuf import text_format

from tfops._base import errors
from tfops._base.files import open_stored_file
from tfops._base.messages import Field, message_classes
from tfops._storage.atomic_files import Path

_LONGEST_STATE = 2**24

_State = message_classes(
    "tensorflow",
    {
        "CheckpointState": [
            Field("model_checkpoint_path", 1, "string"),
            Field("all_model_checkpoint_paths", 2, "string", repeated=True),
            Field("all_model_checkpoint_timestamps", 3, "double", repeated=True),
            Field("last_preserved_timestamp", 4, "double"),
        ]
    },
    __name__,
)["CheckpointState"]


def _stated_prefix(path: str) -> str:
    with open_stored_file(path) as (file, size):
        if size > _LONGEST_STATE:
            raise errors.DataLossError(None, None, f"{path!r} has over {_LONGEST_STATE} bytes")
        text = file.read(size)
    try:
        return str(text_format.Merge(text.decode(), _State()).model_checkpoint_path)
    except (text_format.ParseError, ValueError) as error:
        cause = f"{path!r} is malformed ({str(error)[:200]})"
        raise errors.DataLossError(None, None, cause) from None


def find_latest(folder: str, state_name: str = "checkpoint") -> tuple[str | None, str]:
    """The latest prefix. Or else None, and what is wrong if the folder names a checkpoint."""
    path = os.path.join(folder, state_name)
    if not os.path.exists(path):
        return None, ""
    try:
        stated = _stated_prefix(path)
    except errors.OpError as error:
        return None, error.message
    if not stated:
        raise ValueError(f"{path!r} names no checkpoint. Pass the prefix of one, not its folder")
    prefix = os.path.join(folder, stated)  # It may be absolute.
    if os.path.exists(f"{prefix}.index") or os.path.exists(prefix):
        return prefix, ""
    if "\0" not in prefix and glob.glob(glob.escape(prefix).replace("[?]", "?")):  # V1's shards.
        return prefix, ""
    return None, f"{path!r} names the checkpoint {prefix!r}, which is not there"


def latest_checkpoint(checkpoint_dir: Path, latest_filename: str | None = None) -> str | None:
    """Returns the prefix of the checkpoint that was last saved in a folder, or None.

    The folder's file `checkpoint`, or `latest_filename`, names it. If that file cannot be read or
    the checkpoint is gone, the result is None, with a warning.
    """
    state_name = "checkpoint" if latest_filename is None else latest_filename
    prefix, problem = find_latest(os.fsdecode(checkpoint_dir), state_name)
    if problem:
        warnings.warn(problem, stacklevel=2)
    return prefix
