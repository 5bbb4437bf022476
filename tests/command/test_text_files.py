"""JSON lines and CSV, as programs write them and as people save them."""

import gzip

import pytest

import tfops as tf
from tfops._command import text_files

TEXT, NUMBER = (tf.string, [None]), (tf.float32, [None])
CSV = 'name,unused,age\n007,a,1.5\nNA,b,2\n"Zoë, ""Z""",c,-3e2\n'
JSON = '{"name": "007", "age": 1.5}\n{"age": 2, "name": "NA", "unused": null}\n'
JSON += '{"name": "Zoë, \\"Z\\"", "age": -3e2}\n'
ROWS = [{"age": 1.5, "name": "007"}, {"age": 2, "name": "NA"}, {"age": -300, "name": 'Zoë, "Z"'}]
WAYS_TO_SAVE = {
    "clean": lambda text: text,
    "crlf": lambda text: text.replace("\n", "\r\n"),
    "cr": lambda text: text.replace("\n", "\r"),
    "byte-order mark": lambda text: "\ufeff" + text,
    "no last line break": str.rstrip,
    "blank lines": lambda text: "\n" + text.replace("\n", "\n\n  \n"),
}


@pytest.fixture
def people(echo):
    return echo(name=TEXT, age=NUMBER)


@pytest.mark.parametrize("saved", WAYS_TO_SAVE.values(), ids=WAYS_TO_SAVE)
@pytest.mark.parametrize(("name", "text"), [("a.csv", CSV), ("a.jsonl", JSON)], ids=["csv", "json"])
def test_file_gives_the_same_rows_however_it_was_saved(run, people, name, text, saved):
    assert run(people, name, saved(text), "--batch-size", 2).rows == ROWS


@pytest.mark.parametrize(
    ("name", "content", "options"),
    [
        ("A.CSV.GZ", gzip.compress(CSV.encode(), mtime=0), []),
        ("a.ndjson-00001-of-00004.gz", gzip.compress(JSON.encode(), mtime=0), []),
        ("a.txt", CSV, ["--format", "csv"]),
        ("a.tsv", CSV.replace(",", "\t").replace("ë\t", "ë,"), []),
        ("a.csv", CSV.replace(",", ";").replace("ë;", "ë,"), ["--delimiter", ";"]),
        ("a.csv", CSV.encode("cp1252"), ["--encoding", "cp1252"]),
        ("a.jsonl", JSON.encode("utf-16"), ["--encoding", "utf-16"]),
        ("a.csv", CSV + ",,\n,,\n", []),
    ],
    ids=["gzip", "shard", "format", "tabs", "semicolons", "cp1252", "utf-16", "empty rows"],
)
def test_name_and_options_say_how_to_read(run, people, name, content, options):
    assert run(people, name, content, *options).rows == ROWS


REFUSED_FILES = [
    ("a.csv", "name,age\nx,1\n\ny,old\n", "row 2 (line 4), column 'age': \"old\" is not a number"),
    ("a.csv", 'name,age\n"x\ny",1\nz,\n', "row 2 (line 4), column 'age': it is empty"),
    ("a.csv", "name,age\nx,1\n,\ny,2\n", "row 2 (line 3), column 'age': it is empty"),
    ("a.csv", "name,age\nx,1,5\n", "row 1 (line 2) does not have the header's 2 cells, but 3"),
    ("a.csv", "name,age\nx\n", "row 1 (line 2) does not have the header's 2 cells, but 1"),
    ("a.csv", 'name,age\nx,1\n"y,2\nz,3\n', "the row at line 3 is not CSV"),
    ("a.csv", "name,age\nx,1\nname,age\n", "row 2 (line 3) repeats the header"),
    ("a.csv", "name,age,age\n", "it has 2 columns named 'age'"),
    ("a.csv", "name;age\n", "give --delimiter ';'"),
    ("a.csv", "name, Age\n", "rename ' Age' to 'age'"),
    ("a.csv", "Report\nname,age\n", "the header, has no column 'age', 'name'. It has 'Report'"),
    ("a.csv", "", "it is empty. CSV needs a header"),
    ("a.csv", CSV.encode("cp1252"), "row 3 (line 4), column 'name': \"Zo"),
    ("a.csv", CSV.encode("cp1252"), "give its --encoding"),
    ("a.csv", CSV.encode("utf-16"), "give --encoding utf-16"),
    ("a.csv.gz", gzip.compress(CSV.encode())[:-9], "cannot read a.csv.gz: Compressed file ended"),
    ("a.csv.gz", CSV, "cannot read a.csv.gz: Not a gzipped file"),
    ("a.jsonl", gzip.compress(JSON.encode(), mtime=0), "The file looks compressed"),
    ("a.jsonl", JSON + '\n{"name": "x",', "row 4 (line 5) is not JSON"),
    ("a.jsonl", JSON + '{"name": "x"}', "row 4, column 'age': it is missing or null"),
    ("a.jsonl", '{"name": "x"}', "row 1 has no column 'age'. It has 'name'"),
    ("a.jsonl", "{} {}", 'row 1 goes on with " {}"'),
    ("a.json", '[{"name": "x"}]', "row 1 is not an object. Each line must be one object"),
    ("a.jsonl", "[" * 100_000, "lists that nest too deep"),
    ("a.xlsx", "", "a.xlsx: its format cannot be told from its name. Give --format"),
]


@pytest.mark.parametrize(
    ("name", "content", "message"), REFUSED_FILES, ids=[each[2] for each in REFUSED_FILES]
)
def test_file_that_cannot_be_read_is_refused_with_the_cause(run, people, name, content, message):
    assert message in run(people, name, content).refusal


@pytest.mark.parametrize(("name", "content"), [("a.csv", "name,age\n"), ("a.jsonl", "\n")])
def test_file_with_no_rows_gives_none(run, people, name, content):
    assert run(people, name, content).rows == []


def test_cells_of_a_string_input_stay_as_they_are(run, echo):
    cells = ["007", "NA", "null", "1e3", " x ", "[1]", "", "a\r\nb", "x" * 200_000]
    content = "text\n" + "".join(f'"{each}"\n' for each in cells)
    rows = run(echo(text=(tf.string, [None, 1])), "a.csv", content).rows
    assert rows == [{"text": [each]} for each in cells]


def test_row_of_empty_cells_counts_unless_it_is_at_the_end(run, echo):
    rows = run(echo(a=TEXT, b=TEXT), "a.csv", "a,b\n,\nx,y\n,\n").rows
    assert rows == [{"a": "", "b": ""}, {"a": "x", "b": "y"}]


def test_blank_line_in_one_column_is_refused_unless_it_is_at_the_end(run, echo):
    assert run(echo(a=TEXT), "a.csv", "a\nx\n\n\n").rows == [{"a": "x"}]
    assert "line 3 is blank" in run(echo(a=TEXT), "a.csv", "a\nx\n\ny\n").refusal


def test_cell_holds_a_list_as_json(run, echo):
    model = echo(x=(tf.int64, [None, 2]), tags=(tf.string, [None, None]))
    rows = run(model, "a.csv", 'x,tags\n"[1, 2]","[""a"", ""b""]"\n"[3,4]",c\n').rows
    assert rows == [{"tags": ["a", "b"], "x": [1, 2]}, {"tags": ["c"], "x": [3, 4]}]
    message = run(model, "a.csv", "x,tags\n\"[1, 2]\",['a']\n").refusal
    assert "column 'tags': \"['a']\" is not a JSON list" in message


def test_endless_line_is_refused(run, people, monkeypatch):
    monkeypatch.setattr(text_files, "LONGEST_ROW", 100)
    assert "a line of over 100 characters" in run(people, "a.jsonl", "x" * 1000).refusal
