"""What loads at its first use survives a fork."""

import pytest
from support import run_script


@pytest.mark.parametrize(
    ("module", "use"),
    [
        ("tfops.lookup._static", "tf.lookup.StaticHashTable"),
        ("tfops._ops.arrays.elementwise", "tf.constant(1) * 2"),
        ("tfops._ops.tables.creation", "tf.raw_ops.HashTableV2"),
        ("ml_dtypes", "tf.bfloat16.as_numpy_dtype"),
    ],
)
def test_child_can_use_what_another_thread_was_loading_at_the_fork(module, use):
    run_script(f"""
        import os, signal, sys, threading, time
        import tfops as tf

        class SlowFinder:
            def find_spec(self, name, path, target=None):
                if name == {module!r}:
                    sys.meta_path.remove(self)
                    spec = importlib.util.find_spec(name)
                    run = spec.loader.exec_module
                    spec.loader.exec_module = lambda m: (loading.set(), time.sleep(0.3), run(m))
                    return spec

        import importlib.util
        loading = threading.Event()
        sys.meta_path.insert(0, SlowFinder())
        threading.Thread(target=lambda: {use}).start()
        assert loading.wait(60)
        if os.fork() == 0:
            signal.alarm(30)
            {use}
            os._exit(0)
        assert os.wait()[1] == 0
    """)
