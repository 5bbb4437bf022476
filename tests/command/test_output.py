"""Where the rows go, and what is left when a run is cut off."""

import contextlib
import fcntl
import gzip
import os
import pty
import signal
import struct
import subprocess
import sys
import termios

import pytest
from model_support import const, node
from support import environment_for_children, peak_growth, run_script
from task_runner import wait_until

import tfops as tf

LINE = b'{"x": 1}\n'


@pytest.fixture
def model(echo):
    return echo(x=(tf.int32, [None]))


@pytest.fixture
def start(model, tmp_path):
    """Starts `python -m tfops run`, with pipes unless told otherwise."""
    with contextlib.ExitStack() as cleanup:

        def start(*arguments, **streams):
            process = subprocess.Popen(
                [sys.executable, "-m", "tfops", "run", model, *arguments],
                cwd=tmp_path,
                env=environment_for_children(),
                **{**dict.fromkeys(["stdin", "stdout", "stderr"], subprocess.PIPE), **streams},
            )
            cleanup.enter_context(process)
            cleanup.callback(process.kill)
            return process

        yield start


def files_in(folder):
    return sorted(each.name for each in folder.iterdir() if each.is_file())


def test_output_file_gets_the_rows(run, model, tmp_path):
    assert run(model, "a.csv", "x\n1\n1", "-o", "out.jsonl") == (0, "", "")
    assert (tmp_path / "out.jsonl").read_bytes() == LINE * 2
    assert run(model, "a.csv", "x\n1\n1", "-o", "out.jsonl.gz") == (0, "", "")
    assert gzip.decompress((tmp_path / "out.jsonl.gz").read_bytes()) == LINE * 2


def test_failed_run_leaves_the_old_output(run, model, tmp_path):
    (tmp_path / "out").write_text("old")
    assert "row 3" in run(model, "a.csv", "x\n1\n2\nx", "-o", "out", "--batch-size", 1).refusal
    assert (tmp_path / "out").read_text() == "old"
    assert files_in(tmp_path) == ["a.csv", "out"]


@pytest.mark.parametrize(
    ("out", "message"),
    [
        ("./a.jsonl", "./a.jsonl is the input too"),
        ("link", "link is the input too"),
        ("model", "cannot write model: it is a folder"),
        ("absent/out", "cannot write 'absent/out': No such file or directory"),
        ("out.csv", "the output is JSON lines"),
        ("/dev/full", "cannot write /dev/full: No space left on device"),
    ],
)
def test_output_that_cannot_be_written_is_refused(run, model, tmp_path, out, message):
    (tmp_path / "link").symlink_to("a.jsonl")
    assert run(model, "a.jsonl", LINE, "-o", out).refusal.startswith(message)
    assert (tmp_path / "a.jsonl").read_bytes() == LINE


@pytest.mark.parametrize("out", ["-", "/dev/stdout"])
def test_standard_output_has_names(run, model, out):
    assert run(model, "a.jsonl", LINE, "-o", out).rows == [{"x": 1}]


def test_file_that_the_shell_opened_is_added_to(run, model, tmp_path):
    with open(tmp_path / "log", "ab", buffering=0) as log:
        log.write(b"old\n")
        assert run(model, "a.jsonl", LINE, "-o", f"/dev/fd/{log.fileno()}").rows == []
    assert (tmp_path / "log").read_bytes() == b"old\n" + LINE


def test_full_disk_leaves_no_file(model, tmp_path):
    (tmp_path / "a.jsonl").write_bytes(LINE * 5000)
    source = f"""
        import os, resource, sys
        from tfops._command.main import main
        os.chdir({str(tmp_path)!r})
        resource.setrlimit(resource.RLIMIT_FSIZE, (1000, 1000))
        sys.exit(main(["run", "model", "a.jsonl", "-o", "out"]))
        """
    result = run_script(source, check=False, PYTHONDONTWRITEBYTECODE="1")
    assert (result.returncode, result.stderr) == (1, "tfops: cannot write 'out': File too large\n")
    assert files_in(tmp_path) == ["a.jsonl"]


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_signal_ends_the_run_quietly_and_leaves_no_file(start, tmp_path, number):
    process = start("-", "--format", "jsonl", "-o", "out")
    process.stdin.write(LINE * 20_000)  # More than a pipe holds, so the run has started.
    process.stdin.flush()
    wait_until(lambda: files_in(tmp_path))
    process.send_signal(number)
    assert process.communicate(timeout=60) == (b"", b"")
    assert process.returncode == -number
    assert files_in(tmp_path) == []


def test_rows_stream_through_pipes_until_the_reader_leaves(start):
    process = start("-", "--format", "jsonl", "--batch-size", "1")
    process.stdin.write(LINE)
    process.stdin.flush()
    assert process.stdout.readline() == LINE
    process.stdout.close()
    process.stdin.write(LINE)
    process.stdin.close()
    assert (process.stderr.read(), process.wait(60)) == (b"", -signal.SIGPIPE)


def test_terminal_shows_progress(start, tmp_path):
    (tmp_path / "a.jsonl").write_bytes(LINE * 600)
    screen, terminal = pty.openpty()
    fcntl.ioctl(terminal, termios.TIOCSWINSZ, struct.pack("4H", 24, 100, 0, 0))
    process, shown = start("a.jsonl", stderr=terminal), b""
    os.close(terminal)
    with open(screen, "rb", buffering=0) as file, contextlib.suppress(OSError):
        while piece := file.read(1024):
            shown += piece
    assert process.communicate(timeout=60)[0] == LINE * 600
    assert b"100%" in shown
    assert b"600/600" in shown


@pytest.mark.unsanitized("freed memory is held back")
@pytest.mark.parametrize("name", ["a.csv", "a.jsonl"])
def test_memory_does_not_grow_with_the_file(run, command, echo, tmp_path, name):
    model, text = echo(x=(tf.string, [None])), "y" * 1000
    head, line = ("x\n", f"{text}\n") if name == "a.csv" else ("", f'{{"x": "{text}"}}\n')
    assert run(model, name, head + line).status == 0
    (tmp_path / name).write_text(head + line * 40_000)
    growth, result = peak_growth(lambda: command("run", model, name, "-o", os.devnull))
    assert result.status == 0
    assert growth < 15 << 20


def test_the_profile_goes_to_standard_error_after_the_rows(run, model_of):
    nodes = [node("y", "ExpandDims", "x", "axis"), const("axis", 1)]
    model = model_of({"x": (tf.float32, [None])}, nodes, ["y"])
    status, out, err = run(model, "in.jsonl", LINE * 3, "--profile", "--batch-size", 2)
    assert (status, out.count("\n")) == (0, 3)
    _, only, _ = err.splitlines()
    assert (only.split()[2], only.split()[4]) == ("2", "ExpandDims")
