import pytest
from support import run_script


def test_child_uses_tables_and_functions_while_the_parent_writes():
    run_script("""
        import os, signal, threading, numpy as np, tfops as tf
        table = tf.lookup.experimental.MutableHashTable(tf.string, tf.int64, -1)
        table.insert(["ash", "elm"], [4, 9])
        words = tf.strings.as_string(np.arange(40_000))
        doubled = tf.function(lambda keys: 2 * table.lookup(keys))
        doubled(words)
        def write():
            while True:
                table.insert(words, np.arange(40_000))
        threading.Thread(target=write, daemon=True).start()
        for _ in range(100):
            child = os.fork()
            if child == 0:
                signal.alarm(20)
                os._exit(int((int(table["elm"]), int(doubled(tf.constant("elm")))) != (9, 18)))
            assert os.waitpid(child, 0)[1] == 0
    """)


@pytest.mark.unsanitized("measures resident memory, which a sanitizer holds back")
def test_forked_reader_adds_no_copy_of_a_static_table():
    run_script("""
        import os, pathlib, numpy as np, tfops as tf
        def private_bytes():
            text = pathlib.Path("/proc/self/smaps_rollup").read_text()
            return int(text.split("Private_Dirty:")[1].split()[0]) * 1024
        ids = np.arange(3_000_000)
        initializer = tf.lookup.KeyValueTensorInitializer(tf.strings.as_string(ids), ids)
        table = tf.lookup.StaticHashTable(initializer, -1)  # 175 MB
        if os.fork() == 0:
            before = private_bytes()
            for batch in ids.reshape(-1, 10_000):
                assert np.array_equal(table.lookup(tf.strings.as_string(batch)), batch)
            os._exit(private_bytes() - before > 15_000_000)
        assert os.wait()[1] == 0
    """)
