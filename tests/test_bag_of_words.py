import pytest
from support import ROOT, run_python

EXAMPLE = ROOT / "examples" / "bag_of_words.py"


def test_runs_offline_with_no_arguments():
    output = run_python(EXAMPLE).stdout
    assert "2,000 words" in output
    assert "  the\n" in output
    assert "million tokens a second" in output


@pytest.mark.parametrize(("mark", "end"), [("", "\n"), ("\ufeff", "\r\n")])
def test_counts_a_users_files(tmp_path, mark, end):
    for name, lines in [("vocab", ["ash", "elm", "fir"]), ("text", ["Elm ash elm", "oak elm"])]:
        (tmp_path / name).write_bytes((mark + end.join(lines) + end * 3).encode())
    output = run_python(EXAMPLE, "--lower", "--vocab", tmp_path / "vocab", tmp_path / "text").stdout
    assert " ".join(output.split()).startswith(
        "5 tokens on 2 lines; 3 words in the vocabulary count lines token 3 2 elm 1 1 ash "
        "unknown: 20.00%"
    )


def test_accent_stored_apart_from_its_letter_stays_in_the_word(tmp_path):
    (tmp_path / "text").write_bytes("caf\u00e9s cafe\u0301s".encode())
    assert run_python(EXAMPLE, tmp_path / "text").stdout.startswith("2 tokens on 1 lines; 1 words")


@pytest.mark.parametrize(
    ("content", "flags", "message"),
    [
        (b"\xff\xfea\0", [], "not UTF-8"),
        (b"\n", [], "no tokens"),
        (b"a\n\nb", ["--vocab"], "line 2"),
    ],
)
def test_bad_file_gets_one_line_that_names_the_cause(tmp_path, content, flags, message):
    (tmp_path / "file").write_bytes(content)
    result = run_python(EXAMPLE, *flags, tmp_path / "file", check=False)
    assert (result.returncode, result.stderr.count("\n")) == (1, 1)
    assert message in result.stderr
