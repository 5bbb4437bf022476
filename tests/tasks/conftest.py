import os
import shutil
import tempfile
from pathlib import Path

import pytest
from task_runner import PATIENCE, Task

import tfops
from tfops import cluster
from tfops._tasks import presence


@pytest.fixture(autouse=True)
def context():
    """A test that would wait for ever fails instead."""
    context = tfops.context.context()
    context.operation_timeout_in_ms = 1000 * PATIENCE
    yield context
    context.operation_timeout_in_ms = None


@pytest.fixture
def root(monkeypatch, groups):
    """Stands in for /dev/shm, so that a test sees only its own groups."""
    folder = Path(tempfile.mkdtemp(dir="/dev/shm", prefix="test-tfops-"))
    monkeypatch.setattr(presence, "ROOT", os.fsencode(folder))
    yield folder
    shutil.rmtree(folder)


@pytest.fixture
def new_task(root, tmp_path_factory):
    """Starts a process; given a task number, one that is joining the group "g"."""
    started = []

    def start(task=None, num_tasks=2, **options):
        started.append(Task(root, tmp_path_factory.getbasetemp() / "bytecode", **options))
        if task is not None:
            started[-1].start(f"member = cluster.join('g', {task}, {num_tasks})")
        return started[-1]

    yield start
    for task in started:
        task.close()


@pytest.fixture
def new_group(new_task):
    """Starts the tasks of the group "g", and returns them once they have joined."""

    def start(num_tasks=2):
        tasks = [new_task(task, num_tasks) for task in range(num_tasks)]
        assert [task.result() for task in tasks] == [None] * num_tasks
        return tasks

    return start


@pytest.fixture
def peer(new_task):
    """Task 1 of a group in which this process is task 0."""
    task = new_task(1)
    with cluster.join("g", 0, 2, timeout=PATIENCE):
        assert task.result() is None
        yield task
