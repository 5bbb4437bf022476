"""`tfops run`: streams a file through a signature."""

import argparse
import contextlib
import os
import sys
from collections.abc import Generator, Iterator

from tfops._base.errors import UnimplementedError
from tfops._command.batches import Batch, Reader, is_absent
from tfops._command.destinations import Destination
from tfops._command.failures import Refusal, listed
from tfops._command.feeding import Feed, Inputs
from tfops._command.scoring import Scorer, chosen_outputs
from tfops._command.sources import Source, format_of
from tfops._graph.profiling import Profile
from tfops._saved_model.loading import load, open_model
from tfops._saved_model.signatures import Signature, signature_names

_BATCH_SIZE = 256
_STANDARD_ERROR = 2


def _load_signature(folder: str, tags: list[str] | None, name: str) -> Signature:
    try:
        signature: Signature = load(folder, tags, signatures=[name]).signatures[name]
    except UnimplementedError as error:
        # The loader's advice on `signatures` is for Python.
        lines = [
            each for each in error.message.splitlines() if not each.startswith(("`load(", "  in "))
        ]
        raise Refusal("\n".join(lines)) from None
    except ValueError:
        names = signature_names(open_model(folder, tags))
        if name in names:
            raise
        advice = ". Choose one with --signature" if names else ""
        raise Refusal(
            f"{folder} has no signature {name!r}. It has {listed(names)}{advice}"
        ) from None
    return signature


def _with_progress(batches: Iterator[Batch], reader: Reader) -> Generator[Batch, None, None]:
    from tqdm import tqdm  # Imported here, since the start is much of a short run.

    with tqdm(unit=" rows", unit_scale=True, dynamic_ncols=True) as bar:
        for batch in batches:
            yield batch
            bar.total = reader.estimate_rows(batch.rows[-1])
            bar.update(len(batch))
        bar.total = bar.n


def _lines(
    source: Source, inputs: Inputs, outputs: list[str], size: int, shows_progress: bool
) -> Generator[bytes, None, None]:
    with source.named_in_errors(), contextlib.ExitStack() as cleanup:
        reader = source.open(size, cleanup)
        feed = Feed(inputs, reader)
        scorer, batches = Scorer(inputs, feed, outputs), reader.batches(feed.columns, size)
        if shows_progress:
            batches = cleanup.enter_context(contextlib.closing(_with_progress(batches, reader)))
        # A misspelled column would otherwise change the answers without a word.
        unseen = [each.name for each in feed.columns if each.is_optional and reader.names]
        for batch in batches:
            unseen = [name for name in unseen if is_absent(batch.columns[name])]
            yield from scorer.lines(batch)
    if unseen:
        warning = f"no row has a value for {listed(sorted(unseen))}, so the model ran without"
        print(f"tfops: warning: {warning}", file=sys.stderr)


def run(options: argparse.Namespace) -> None:
    kind = options.format or format_of(options.input)
    source = Source(options.input, kind, options.delimiter, options.encoding)
    destination = Destination(options.output)
    source.check()
    destination.check(source.real_path)
    inputs = Inputs(_load_signature(options.model, options.tags, options.signature))
    size = options.batch_size or inputs.saved_size or _BATCH_SIZE
    outputs = chosen_outputs(inputs, options.skip_output, size)
    # Rows that go to the terminal show the progress themselves, and would tear the bar.
    shows_progress = os.isatty(_STANDARD_ERROR) and not destination.is_terminal
    lines = _lines(source, inputs, outputs, size, shows_progress)
    with (
        contextlib.closing(lines),
        Profile() if options.profile else contextlib.nullcontext() as times,
    ):
        destination.write(lines)
    if times is not None:
        print(times, file=sys.stderr)
