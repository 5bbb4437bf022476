"""Calls that read checkpoints, for the tests of leaks and of failing allocations."""

from pathlib import Path

from support import failing

import tfops as tf
from tfops._checkpoint.reader import Checkpoint

PREFIX = Path(__file__).parents[1] / "checkpoint" / "stored" / "model-7"


def checkpoints():
    checkpoint, reader = Checkpoint(PREFIX), tf.train.load_checkpoint(PREFIX)
    return [
        lambda: checkpoint.read("embedding", "5 2 1,3:1,1"),
        lambda: checkpoint.read("words", "2 1,1"),
        lambda: reader.get_tensor("embedding"),
        lambda: reader.get_tensor("words"),
        lambda: Checkpoint(PREFIX, mmap=True).read("step"),
        failing(tf.errors.NotFoundError, lambda: reader.get_tensor("oak")),
    ]


FAMILIES = [checkpoints]
