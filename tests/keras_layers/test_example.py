import re

import pytest
from support import ROOT, run_python

EXAMPLE = ROOT / "examples" / "classify_text.py"
ROWS = [f"tree\tAsh, elm and caf\u00e9 {n}" for n in range(30)]
ROWS += [f"fish\tCod and eel {n}" for n in range(30)]


def test_runs_offline_with_no_arguments():
    output = run_python(EXAMPLE, "--epochs", 3).stdout
    assert "in 2 classes" in output
    assert int(re.search(r"(\d+)% right", output)[1]) >= 75


def test_file_gives_the_same_result_however_it_was_saved(tmp_path):
    outputs = []
    plain = "\n".join(ROWS)
    for text in [
        plain,
        "\ufeff" + plain.replace("\n", "\r\n").replace("é", "e\u0301") + "\r\n" * 3,
    ]:
        (tmp_path / "rows").write_bytes(text.encode())
        outputs.append(
            run_python(EXAMPLE, tmp_path / "rows", "--labels", "--ask", "an EEL!").stdout
        )
    assert outputs[0] == outputs[1]
    assert outputs[0].startswith("60 lines in 2 classes: tree, fish\n")
    assert outputs[0].endswith("100% right on 12 lines that were held out\n'an EEL!': fish\n")


@pytest.mark.parametrize(("names", "classes"), [("a", "first half, second half"), ("ab", "/a")])
def test_text_without_labels_is_classed_by_where_it_is(tmp_path, names, classes):
    (tmp_path / "a").write_text("ash\nelm\nfir\n")
    (tmp_path / "b").write_text("cod\n")
    assert classes in run_python(EXAMPLE, *(tmp_path / name for name in names)).stdout


@pytest.mark.parametrize(
    ("content", "message"),
    [
        (b"\xff\xfea\0", "not UTF-8"),
        (b"\n", "no lines"),
        (b"a\tb", "two classes"),
        (b"a,b", "no tab"),
    ],
)
def test_bad_file_gets_one_line_that_names_the_cause(tmp_path, content, message):
    (tmp_path / "file").write_bytes(content)
    result = run_python(EXAMPLE, tmp_path / "file", "--labels", check=False)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert message in result.stderr
