"""Draws the README's chart from the published figures."""

import re

import page
from matplotlib.axes import Axes
from matplotlib.figure import Figure

# Every family, and the rows of least lead beside the best. Each label is for a row of the page.
MODELS = {
    "Geometric mean of the 16 models, batch 1": "Latency of 16 models, one row",
    "Geometric mean of the 16 models, batch 256": "Latency of 16 models, 256 rows",
    "`text_bilstm`, batch 256": "LSTM model, 256 rows",
    "`two_tower_retrieval`, batch 1, beside LiteRT": "Retrieval model, one row",
    "`two_tower_retrieval`, batch 256, beside LiteRT": "Retrieval model, 256 rows",
    "Start Python, load a text model, and give the first answer": "Start to first answer",
    "Peak memory of that process": "Memory (times smaller)",
}
PARTS = {
    "TextVectorization of 20k paragraphs to padded ids, per word": "TextVectorization",
    "Replace a regex with a group in 20k paragraphs, per word": "Replace a general regex",
    "Parse 1,024 Examples of 40 features, in a graph": "Parse tf.Examples",
    "One call on 3 keys, with `.numpy()`, from a tensor": "Look up 3 keys",
    "Find 1M int64 keys, 90% present, in 4.5M entries": "Find int64 keys among 4.5M",
    "Find 1M int64 keys, 90% present, in 10k entries": "Find int64 keys among 10k",
    "Find 1M Zipf tokens in BERT multilingual, from a list": "Find BERT tokens, from a list",
    "Insert 2M int64 pairs in batches of 100k, from empty": "Insert int64 pairs",
    "Build a static table of 4M int64 keys, and find 1M": "Build a table and find",
    "Load a vocabulary of 1M lines, which Polars holds as an `Enum`": "Load a vocabulary",
    "Count [4096, 256] Zipf ids under 30k, per row": "Count ids per row",
    "Count 2M values spread over 2**40": "Count 40-bit values",
    "float32 to packed float4, 16M": "float32 to packed float4",
    "float32 to float8 e4m3fn, 16M": "float32 to float8",
    "float32 to bfloat16, 16M": "float32 to bfloat16",
    "Call a traced function of 15 ops on [4, 8]": "Call a traced function",
    "Send and Recv, round trip of 64 bytes": "Round trip between processes",
    (
        "Row-wise Adagrad step in PyTorch, 26 tables of 77k rows of 64, "
        "2,048 bags of 20 Zipf ids each"
    ): "Embedding training step",
}
BAR, FAINT = "#2a6fb0", "#5c6670"
TICKS = [0.5, 1, 2, 5, 10, 20, 50, 100]


def _least_lead(work: str) -> tuple[float, str]:
    """The lead and the peer. A polling peer has no part in a target, but counts here."""
    row = page.published(work)
    number = float(row.outcome.split()[0].removesuffix("x"))
    leads = [(1 / number if " of its " in row.outcome else number, re.split(r" \d", row.peers)[0])]
    for peer, time in re.findall(r"\((\w+), polling, ([\d.]+)\)", row.peers):
        leads.append((float(time) / float(row.ours.split()[0]), peer))
    return min(leads)


def _draw_bars(axes: Axes, title: str, bars: list[tuple[str, tuple[float, str]]]) -> None:
    """From the top down."""
    labels, leads = [label for label, _ in bars], [lead for _, (lead, _) in bars]
    axes.barh(labels, [lead - 1 for lead in leads], left=1, height=0.66, color=BAR)
    for place, (_, (lead, peer)) in enumerate(bars):
        beside = {"xytext": (5, 0), "textcoords": "offset points", "va": "center"}
        text = f"{lead:.0f}x" if lead >= 10 else f"{lead:.1f}x"
        ratio = axes.annotate(text, (max(lead, 1), place), weight="bold", **beside)
        axes.annotate(peer, (1, 0.5), xycoords=ratio, color=FAINT, **beside)
    axes.set_ylim(len(bars) - 0.4, -0.6)
    axes.tick_params(axis="y", length=0)
    axes.spines[["top", "right"]].set_visible(False)
    axes.set_title(title, loc="left")


def draw() -> None:
    models, parts = (
        [(label, _least_lead(work)) for work, label in group.items()] for group in (MODELS, PARTS)
    )
    parts.sort(key=lambda bar: bar[1], reverse=True)
    leads = [lead for _, (lead, _) in models + parts]

    picture = Figure(figsize=(8.4, 8.4), layout="constrained")
    upper, lower = picture.subplots(2, sharex=True, height_ratios=[len(models), len(parts)])
    lower.set_xscale("log")
    _draw_bars(upper, "Whole SavedModels", models)
    _draw_bars(lower, "Their parts, and the rest of tfops", parts)
    lower.set_xticks(TICKS, [f"{tick}x" for tick in TICKS])
    lower.set_xlim(min(1, 0.85 * min(leads)), 9 * max(leads))
    lower.minorticks_off()
    lower.set_xlabel("Times as fast as the fastest peer, on two cores (log scale)")
    picture.savefig(page.PAGE.with_name("speed.png"), dpi=150, metadata={"Software": None})
