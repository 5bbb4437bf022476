import re
import runpy
import shlex
import subprocess
import sys

import pytest
from support import ROOT, environment_for_children, run_python

PAGES = [ROOT / "README.md", ROOT / "CONTRIBUTING.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks_of(page, language):
    return re.findall(rf"^```{language}\n(.*?)^```", page.read_text("utf-8"), re.M | re.S)


def code_of(page, peer=None):
    """The plain Python blocks, and those that are marked as needing the library `peer`."""
    return "\n".join(blocks_of(page, f"python(?: {peer})?" if peer else "python"))


@pytest.fixture
def checkout(tmp_path):
    """A folder to write in, where the paths in the examples hold."""
    for name in "examples", "tests":
        (tmp_path / name).symlink_to(ROOT / name)
    return tmp_path


def run_in(folder, code):
    script = folder / "page.py"
    script.write_text(f"import os; os.chdir({str(folder)!r})\n{code}", "utf-8")
    return run_python(script)


@pytest.mark.parametrize("page", list(filter(code_of, PAGES)), ids=lambda page: page.name)
def test_code_in_the_docs_runs(page, checkout, request):
    if page.stem == "processes":
        request.getfixturevalue("groups")
    if page.stem in ("onnx", "torch"):
        pytest.importorskip(page.stem)
    assert run_in(checkout, code_of(page)).stderr == ""


@pytest.mark.parametrize(
    ("name", "peer"),
    [("ragged", "polars"), pytest.param("keras", "keras", marks=pytest.mark.tensorflow)],
)
def test_code_that_needs_another_library_runs(name, peer, checkout):
    pytest.importorskip(peer)
    page = ROOT / "docs" / f"{name}.md"
    assert code_of(page, peer) != code_of(page)
    assert run_in(checkout, code_of(page, peer)).returncode == 0


SESSIONS = blocks_of(ROOT / "docs" / "command-line.md", "console")


@pytest.mark.parametrize("number", range(len(SESSIONS)))
def test_commands_print_what_the_docs_show(number, checkout):
    lines = SESSIONS[number].splitlines()
    script = [f'tfops() {{ {shlex.quote(sys.executable)} -m tfops "$@"; }}']
    script += [line.removeprefix("$ ") for line in lines if line.startswith("$ ")]
    result = subprocess.run(
        ["sh", "-c", "\n".join(script)],
        capture_output=True,
        text=True,
        timeout=120,
        cwd=checkout,
        env=environment_for_children(),
    )
    shown = [line for line in lines if not line.startswith("$ ")]
    assert (result.stdout + result.stderr).splitlines() == shown


def anchors_of(page):
    headings = re.findall(r"^#+ (.*)", page.read_text("utf-8"), re.M)
    return [re.sub(r"[^\w -]", "", heading).lower().replace(" ", "-") for heading in headings]


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links_lead_to_files_and_headings(page):
    prose = re.sub(r"^```.*?^```", "", page.read_text("utf-8"), flags=re.M | re.S)
    for path, anchor in re.findall(r"\]\((?!http)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists()
        assert not anchor or anchor in anchors_of(target)


def test_op_reference_matches_the_declarations():
    tool = runpy.run_path(str(ROOT / "tools" / "write_op_reference.py"))
    assert tool["PAGE"].read_text("utf-8") == tool["page"](), "run tools/write_generated.py"


def test_readme_lists_every_page():
    readme = PAGES[0].read_text("utf-8")
    assert [page.name for page in PAGES[1:] if f"({page.relative_to(ROOT)})" not in readme] == []
