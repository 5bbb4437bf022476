"""One process owns a vocabulary table, and workers look words up in it through RemoteCall."""

import multiprocessing
import os

import numpy as np

import tfops as tf

WORDS = ["ash", "beech", "cedar", "elm", "fir", "oak"]
SENTENCES = [["oak", "elm", "palm"], ["ash", "fir"], ["cedar", "beech", "oak", "teak"]]
SERVER = 0
NUM_TASKS = 1 + len(SENTENCES)


def vocabulary() -> tf.Tensor:
    """The table of this name in whichever process runs the op."""
    return tf.ops.hash_table_v2(tf.string, tf.int64, shared_name="vocabulary")


@tf.function(input_signature=[tf.TensorSpec([None], tf.string)])
def look_up(words: tf.Tensor) -> tf.Tensor:
    return tf.ops.lookup_table_find_v2(vocabulary(), words, np.int64(-1))


def work(group: str, task: int) -> None:
    with tf.cluster.join(group, task, NUM_TASKS, timeout=60) as member:
        server = member.device(SERVER)
        (ids,) = tf.ops.remote_call(server, [SENTENCES[task - 1]], [tf.int64], look_up)
        tf.ops.send(ids, "ids", member.device(), 0, server)


def serve(group: str) -> None:
    # Calls can come as soon as the group is complete, so the table is filled first.
    tf.ops.initialize_table_v2(vocabulary(), WORDS, np.arange(len(WORDS)))
    with tf.cluster.join(group, SERVER, NUM_TASKS, timeout=60) as member:
        # A background thread answers the calls while this one waits for the results.
        for task, sentence in enumerate(SENTENCES, 1):
            ids = tf.ops.recv(tf.int64, "ids", member.device(task), 0, member.device())
            print(f"task {task}: {' '.join(sentence)} -> {ids.numpy().tolist()}")


def main() -> None:
    group = f"table-server-{os.getpid()}"
    processes = multiprocessing.get_context("spawn")
    workers = [processes.Process(target=work, args=(group, n)) for n in range(1, NUM_TASKS)]
    for worker in workers:
        worker.start()
    serve(group)
    for worker in workers:
        worker.join()


if __name__ == "__main__":
    main()
