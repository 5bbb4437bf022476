import contextlib
import tempfile

import pytest
from task_runner import PATIENCE, Task


@pytest.fixture
def two_tasks(tmp_path_factory, groups):
    """Two processes that have joined one group."""
    with contextlib.ExitStack() as cleanup:
        root = tempfile.TemporaryDirectory(dir="/dev/shm", prefix="test-tfops-")
        cleanup.enter_context(root)
        tasks = [Task(root.name, tmp_path_factory.getbasetemp() / "bytecode") for _ in range(2)]
        for number, task in enumerate(tasks):
            cleanup.callback(task.close)
            task.start(f"""
                tf.context.context().operation_timeout_in_ms = {1000 * PATIENCE}
                member = cluster.join("g", {number}, 2, timeout={PATIENCE})
            """)
        assert [task.result() for task in tasks] == [None, None]
        yield tasks
