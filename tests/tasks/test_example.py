from support import ROOT, run_python


def test_workers_query_the_table_server(groups):
    result = run_python(ROOT / "examples" / "table_server.py")
    assert result.stderr == ""
    assert result.stdout.splitlines() == [
        "task 1: oak elm palm -> [5, 3, -1]",
        "task 2: ash fir -> [0, 4]",
        "task 3: cedar beech oak teak -> [2, 1, 5, -1]",
    ]
