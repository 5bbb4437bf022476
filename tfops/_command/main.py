"""Reads the arguments, and turns each way of failing into a message and an exit status."""

import argparse
import codecs
import contextlib
import io
import signal
import sys
from collections.abc import Iterator, Sequence
from typing import Any

from tfops._base.errors import OpError
from tfops._command.failures import Refusal

_FAILED = 1
_LARGEST_BATCH = 2**31 - 1


class _Stopped(BaseException):
    """A signal asks the process to end, which it does once the unfinished output is removed."""


def _batch_size(text: str) -> int:
    with contextlib.suppress(ValueError):
        if 1 <= int(text) <= _LARGEST_BATCH:
            return int(text)
    raise argparse.ArgumentTypeError(f"{text!r} is not a number from 1 to {_LARGEST_BATCH:,}")


def _format(text: str) -> Any:
    from tfops._command.sources import format_of

    if (found := format_of(text)) is None:
        raise argparse.ArgumentTypeError(f"{text!r} is not jsonl, csv, tsv, parquet or tfrecord")
    return found


def _delimiter(text: str) -> str:
    text = "\t" if text in ("tab", r"\t") else text
    if len(text) != 1 or text in '"\r\n':
        raise argparse.ArgumentTypeError(f"{text!r} is not one character, or the word tab")
    return text


def _encoding(text: str) -> str:
    try:
        io.TextIOWrapper(io.BytesIO(), text)
    except LookupError:
        raise argparse.ArgumentTypeError(f"{text!r} is not an encoding of text") from None
    return "utf-8-sig" if codecs.lookup(text).name == "utf-8" else text


def _parser() -> argparse.ArgumentParser:
    # With abbreviations, a new option could break a command line that works today.
    parser = argparse.ArgumentParser(
        "tfops", description="Runs SavedModels without TensorFlow.", allow_abbrev=False
    )
    commands = parser.add_subparsers(dest="command", metavar="COMMAND", required=True)

    def add_command(name: str, summary: str) -> argparse.ArgumentParser:
        command = commands.add_parser(
            name, help=summary, description=f"{summary}.", allow_abbrev=False
        )
        command.add_argument("model", metavar="MODEL", help="the folder that holds saved_model.pb")
        command.add_argument(
            "--tags",
            type=lambda text: [each.strip() for each in text.split(",")],
            help="which graph to take if there are several, such as serve,gpu (default: serve)",
        )
        return command

    add_command("show", "Prints a model's signatures, tables and size, and the ops that it lacks")
    run = add_command("run", "Runs a file's rows through a model, and writes JSON lines")
    add = run.add_argument
    add(
        "input",
        metavar="INPUT",
        help="a .jsonl, .csv, .tsv, .parquet or .tfrecord file whose columns are named as the "
        "model's inputs are, or - for standard input. All but Parquet may be .gz",
    )
    add("-o", "--output", metavar="OUT", help="the file to write (default: standard output)")
    add(
        "--signature",
        metavar="NAME",
        default="serving_default",
        help="the signature to call (default: %(default)s)",
    )
    add(
        "--batch-size",
        metavar="N",
        type=_batch_size,
        help="the rows in one call (default: 256, or the number that the model was saved for)",
    )
    add(
        "--skip-output",
        metavar="NAME",
        action="append",
        default=[],
        help="leaves an output out, such as one that is not one per row. May be repeated",
    )
    add(
        "--profile",
        action="store_true",
        help="then lists the model's time by op, on standard error",
    )
    add("--format", type=_format, help="stands in for INPUT's suffix, such as csv or jsonl.gz")
    add("--delimiter", type=_delimiter, help="divides the cells of CSV (default: a comma)")
    add("--encoding", type=_encoding, default="utf-8", help="of a text file (default: UTF-8)")
    return parser


@contextlib.contextmanager
def _stopping_cleanly() -> Iterator[None]:
    def stop(number: int, frame: object) -> None:
        raise _Stopped(number)

    # One that is ignored, as under nohup, stays so.
    numbers = [e for e in (signal.SIGTERM, signal.SIGHUP) if signal.getsignal(e) == signal.SIG_DFL]
    try:
        for number in numbers:
            signal.signal(number, stop)
        yield
    finally:
        for number in numbers:
            signal.signal(number, signal.SIG_DFL)


def _end_by(number: int) -> int:
    """A shell's loop stops only if its child has died of the signal."""
    signal.signal(number, signal.SIG_DFL)
    signal.raise_signal(number)
    return 128 + number


def _carry_out(arguments: Sequence[str] | None) -> None:
    options = _parser().parse_args(arguments)
    # Imported here, so that --help is quick and Ctrl-C is quiet.
    if options.command == "show":
        from tfops._command.showing import show

        show(options.model, options.tags)
    else:
        from tfops._command.running import run

        run(options)


def main(arguments: Sequence[str] | None = None) -> int:
    """Returns the exit status."""
    try:
        with _stopping_cleanly():
            _carry_out(arguments)
        return 0
    except KeyboardInterrupt:
        return _end_by(signal.SIGINT)
    except _Stopped as stop:
        return _end_by(stop.args[0])
    except BrokenPipeError:  # As after `| head`, which is no fault.
        return _end_by(signal.SIGPIPE)
    except MemoryError:
        message = "out of memory"
    except (Refusal, OpError, OSError, TypeError, ValueError) as error:
        message = str(error)
    print(f"tfops: {message}", file=sys.stderr)
    return _FAILED
