"""Real processes for tests of groups. Run as a script, this is one such process."""

import ast
import json
import os
import select
import subprocess
import sys
import textwrap
import time
from pathlib import Path

import numpy as np
from support import environment_for_children

import tfops
from tfops._tasks import presence

PATIENCE = 60  # Seconds, for what should take a moment even on a loaded machine.


def device(task):
    return f"/job:worker/replica:0/task:{task}/device:CPU:0"


def own_task():
    return tfops.context.context()._rendezvous.member.task


def send(value, to, name="x"):
    tfops.ops.send(value, name, device(own_task()), 0, device(to))


def recv(dtype, source, name="x"):
    return tfops.ops.recv(dtype, name, device(source), 0, device(own_task()))


def filled(value, size=1 << 20):
    """By default large enough to be read in place."""
    return np.full(size, value, np.uint8)


def distinct(tensor):
    values = np.asarray(tensor)
    return [int(values[0])] if values.min() == values.max() else np.unique(values).tolist()


def wait_until(condition):
    deadline = time.monotonic() + PATIENCE
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.002)


class Task:
    """A separately started Python that runs what it is told, with this module's names."""

    def __init__(self, root, bytecode_folder, prefix=()):
        quick_start = {
            "OPENBLAS_NUM_THREADS": "1",  # Its idle threads spin, and would count as CPU use.
            "PYTHONDONTWRITEBYTECODE": "",
            "PYTHONPYCACHEPREFIX": str(bytecode_folder),
        }
        self.process = subprocess.Popen(
            [*prefix, sys.executable, "-W", "error", __file__, str(root)],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            stderr=subprocess.PIPE,
            bufsize=0,
            env=environment_for_children() | quick_start,
        )

    def start(self, source):
        self.process.stdin.write(json.dumps(textwrap.dedent(source)).encode() + b"\n")
        return self

    def result(self):
        """The value of the last expression. An exception comes as "Class: message"."""
        assert select.select([self.process.stdout], [], [], PATIENCE)[0], "the task hangs"
        line = self.process.stdout.readline()
        assert line, self.process.stderr.read().decode()
        return json.loads(line)

    def run(self, source):
        return self.start(source).result()

    def do(self, source):
        assert self.run(textwrap.dedent(source) + "\nNone") is None

    def is_busy(self):
        return not select.select([self.process.stdout], [], [], 0)[0]

    def exit(self):
        """Lets the process end as a script does, which it must do without a word."""
        assert self.process.communicate(timeout=PATIENCE) == (b"", b"")
        assert self.process.returncode == 0

    def kill(self):
        self.process.kill()
        self.process.wait()

    def close(self):
        self.kill()
        for pipe in (self.process.stdin, self.process.stdout, self.process.stderr):
            pipe.close()

    def cpu_seconds(self):
        threads = Path(f"/proc/{self.process.pid}/task").iterdir()
        return sum(int((each / "schedstat").read_text().split()[0]) for each in threads) / 1e9


def _obey():
    presence.ROOT = os.fsencode(sys.argv[1])
    names = {**globals(), "tf": tfops, "cluster": tfops.cluster}
    for line in sys.stdin:
        try:
            *statements, last = ast.parse(json.loads(line)).body
            if not isinstance(last, ast.Expr):
                statements, last = [*statements, last], ast.parse("None").body[0]
            exec(compile(ast.Module(statements, []), "<told>", "exec"), names)
            result = eval(compile(ast.Expression(last.value), "<told>", "eval"), names)
        except BaseException as error:
            result = f"{type(error).__name__}: {error}"
        print(json.dumps(result, default=lambda value: np.asarray(value).tolist()), flush=True)


if __name__ == "__main__":
    _obey()
