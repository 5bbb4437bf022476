"""The tables of docs/performance.md, which is where the figures are kept."""

from pathlib import Path

from harness import Row

PAGE = Path(__file__).parent.parent / "docs" / "performance.md"
HEADER = "| Work | tfops | Peers | Against the fastest | Target |\n|---|---|---|---|---|"
_MISSED = ", **missed**"
_EXPLANATIONS = "## Missed targets and lost rows"


def line_of(row: Row) -> str:
    return f"| {' | '.join(row[:5])}{'' if row.met else _MISSED} |"


def _place_of(work: str, lines: list[str]) -> int | None:
    figures = lines[: lines.index(_EXPLANATIONS)]  # Their rows may name the same work.
    return next((n for n, line in enumerate(figures) if line.startswith(f"| {work} |")), None)


def published(work: str) -> Row:
    lines = PAGE.read_text("utf-8").splitlines()
    place = _place_of(work, lines)
    if place is None:
        raise LookupError(f"{PAGE.name} has no row {work!r}")
    _, ours, peers, outcome, target = lines[place].strip("| ").split(" | ")
    return Row(work, ours, peers, outcome, target.removesuffix(_MISSED), _MISSED not in target)


def publish(heading: str, row: Row) -> None:
    """Replaces the row for the same work, or adds one to the table under `heading`."""
    lines = PAGE.read_text("utf-8").split("\n")
    place = _place_of(row.work, lines)
    if place is None:
        table = lines.index(HEADER.splitlines()[0], lines.index(f"## {heading}"))
        lines.insert(lines.index("", table), line_of(row))
    else:
        lines[place] = line_of(row)
    PAGE.write_text("\n".join(lines), "utf-8")
