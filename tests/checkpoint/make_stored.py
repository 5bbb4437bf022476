"""Has TensorFlow write the folder `stored`, which tests then read without it."""

import shutil
from pathlib import Path

import numpy as np
import tensorflow as tf

FOLDER = Path(__file__).parent / "stored"

if __name__ == "__main__":
    shutil.rmtree(FOLDER, ignore_errors=True)
    FOLDER.mkdir()
    with tf.Graph().as_default():
        for task, (name, value) in enumerate({"step": np.int64(7), "words": ["ash", ""]}.items()):
            with tf.device(f"/cpu:{task}"):
                tf.compat.v1.get_variable(name, initializer=tf.constant(value))
        tf.compat.v1.get_variable(
            "embedding",
            initializer=tf.constant(np.arange(10, dtype=np.float32).reshape(5, 2)),
            partitioner=tf.compat.v1.fixed_size_partitioner(2),
        )
        saver = tf.compat.v1.train.Saver(sharded=True, save_relative_paths=True)
        config = tf.compat.v1.ConfigProto(device_count={"CPU": 2})
        with tf.compat.v1.Session(config=config) as session:
            session.run(tf.compat.v1.global_variables_initializer())
            saver.save(session, str(FOLDER / "model"), global_step=7, write_meta_graph=False)
