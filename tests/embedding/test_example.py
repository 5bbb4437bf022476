import re

import numpy as np
import pytest
from support import ROOT, run_python

EXAMPLE = ROOT / "examples" / "train_recommender.py"
RANDOM = np.random.default_rng(0)
ROWS = [
    (f"{user:0{1 + user % 2 * 2}}", f"film é{item}", f"{1 + user % 3 + item % 2}")
    for user, item in RANDOM.integers(20, size=(600, 2))
]
CLEAN = "user,item,rating\n" + "".join(",".join(row) + "\n" for row in ROWS)


def losses(output):
    return list(map(float, re.findall(r"held-out [a-z ]+ ([\d.]+)", output)))


def run_on(path, text, *options, **keywords):
    path.write_bytes(text if isinstance(text, bytes) else text.encode())
    return run_python(EXAMPLE, path, "--batch", 32, *options, **keywords)


@pytest.fixture(scope="module")
def clean_output(tmp_path_factory):
    return run_on(tmp_path_factory.mktemp("ratings") / "clean.csv", CLEAN).stdout


def test_generated_clicks_are_learnt():
    result = run_python(EXAMPLE, "--clicks", 60_000, "--epochs", 3)
    baseline, *_, last = losses(result.stdout)
    assert last < 0.85 * baseline
    assert "100%" in result.stderr


def test_ratings_are_learnt(clean_output):
    baseline, *_, last = losses(clean_output)
    assert last < 0.1 * baseline
    assert "20 users and 20 items" in clean_output


FORMS = {
    "spreadsheet": "\ufeff" + CLEAN.replace("\n", "\r\n") + ",,\r\n\r\n",
    "no header": CLEAN.split("\n", 1)[1],
    "reordered": "Rating,Item,User\n" + "".join(",".join(row[::-1]) + "\n" for row in ROWS),
    "other names": CLEAN.replace("user,item", "userId,movieId").replace("\n", ",time\n"),
}


@pytest.mark.parametrize("form", FORMS)
def test_other_forms_of_a_file_give_the_same_result(form, clean_output, tmp_path):
    assert run_on(tmp_path / "ratings.csv", FORMS[form]).stdout == clean_output


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b,1\n\nc,d,good\n", "line 3: expected a user, an item and a number"),
        ("a,b,1\nc,d,4,5\n", "line 2: expected 3 fields"),
        ("a;b;1\n", "line 1: expected 3 fields separated by ',' (see --delimiter)"),
        ("rating,uid,movie\n1,2,3\n", "line 1: name the columns"),
        ("user,item,rating\n", "at least 2 ratings"),
        (b"caf\xe9,b,1\n", "not UTF-8"),
    ],
)
def test_bad_file_is_explained(text, message, tmp_path):
    result = run_on(tmp_path / "ratings.csv", text, check=False)
    assert (result.returncode, result.stdout) == (1, "")
    assert message in result.stderr
    assert "Traceback" not in result.stderr
