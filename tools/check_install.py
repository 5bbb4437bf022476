"""Installs the committed tree in each way that users can, and runs the examples on the result.

Every way gets an empty environment outside the checkout. It needs git, a compiler and `build`.
"""

import argparse
import json
import os
import subprocess
import sys
import tempfile
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent.parent
WAYS = ("wheel", "sdist", "git")
MOST_BYTES = 12_000_000
# As on a user's machine: pip compiles bytecode, and nothing else is on the path.
ENVIRONMENT = {name: value for name, value in os.environ.items() if not name.startswith("PYTHON")}


def run(*command: object, folder: Path) -> str:
    arguments = list(map(str, command))
    return subprocess.check_output(arguments, cwd=folder, env=ENVIRONMENT, text=True)


def requirement_for(way: str, clone: Path) -> str:
    if way == "git":
        return f"git+{clone.as_uri()}"
    run(sys.executable, "-m", "build", f"--{way}", "--outdir", way, folder=clone)
    (built,) = (clone / way).iterdir()
    return str(built)


def check_command(home: Path, model: Path) -> None:
    run(home / "bin" / "tfops", "show", model, folder=home)
    (home / "rows.csv").write_text("text\nA wonderful film\nDull and clumsy\n")
    lines = run(home / "bin" / "tfops", "run", model, "rows.csv", folder=home).splitlines()
    if [list(json.loads(line)) for line in lines] != [["output_0"]] * 2:
        sys.exit(f"`tfops run` printed {lines}")


def check(way: str, folder: Path) -> None:
    clone, home = folder / "clone", folder / "environment"
    run("git", "clone", "--quiet", ROOT, clone, folder=folder)
    venv.create(home, with_pip=True)
    python = home / "bin" / "python"
    run(python, "-m", "pip", "install", "--quiet", requirement_for(way, clone), folder=folder)

    package = Path(run(python, "-c", "import tfops; print(tfops.__path__[0])", folder=home).strip())
    if not package.is_relative_to(home):
        sys.exit(f"{way}: tfops was imported from {package}")
    size = sum(file.stat().st_size for file in package.rglob("*") if file.is_file())
    if size > MOST_BYTES:
        sys.exit(f"{way}: the installed package has {size:,} bytes, over {MOST_BYTES:,}")
    examples = sorted((clone / "examples").glob("*.py"))
    examples.remove(clone / "examples" / "score_with_ray.py")  # `tox -e ray` runs it.
    examples.remove(clone / "examples" / "train_dlrm.py")  # `tox -e twins` runs it.
    check_command(home, clone / "examples" / "reviews")
    for example in examples:
        run(python, example, folder=home)
    print(f"{way}: {size / 1e6:.1f} MB installed, and {len(examples)} examples ran", flush=True)


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--only", choices=WAYS)
    only = parser.parse_args().only
    for way in [only] if only else WAYS:
        with tempfile.TemporaryDirectory() as scratch:
            check(way, Path(scratch).resolve())
