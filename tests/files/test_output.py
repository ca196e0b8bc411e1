import csv
import json
import zipfile

import pytest
from python_calamine import CalamineWorkbook

from hiniku.files import writers
from tests.commands import assert_refused

LONG_ID = 2100000000000000001
FORMULAS = ["=1+1", "+1 to that", "- item", "@ann hi", "＝SUM(A1)", "{=1}", "<r><t>x</t></r>"]


def sheet_rows(path):
    if path.suffix == ".xlsx":
        sheet = CalamineWorkbook.from_path(path).get_sheet_by_index(0, load_merged_cells=False)
        header, *rows = sheet.to_python()
        return [dict(zip(header, row, strict=True)) for row in rows]
    with path.open(encoding="utf-8-sig", newline="") as file:
        return list(csv.DictReader(file, delimiter="\t" if path.suffix == ".tsv" else ","))


@pytest.mark.parametrize("suffix", [".csv", ".tsv", ".xlsx"])
def test_a_sheet_keeps_order_ids_and_whole_texts(command, saved, tmp_path, suffix):
    posts = [
        {"id": LONG_ID, "parent_id": "never seen", "text": 'さすが, "so"\nlong ' * 400},
        {"id": "007", "text": "https://example.com/", "n": LONG_ID},
    ]
    path, output = saved("a.jsonl", posts), tmp_path / f"scores{suffix}"
    assert command("score", path, "--output", output, "--keep", "n").records == []
    first, second = sheet_rows(output)
    assert (first["id"], first["text"]) == (str(LONG_ID), posts[0]["text"])
    assert (second["id"], second["n"], second["skipped"]) == ("007", str(LONG_ID), "no_text")
    scores = {record["id"]: record["score"] for record in command("score", path).records}
    assert float(first["score"]) == scores[str(LONG_ID)]


def test_json_lines_output_is_in_order(command, saved, tmp_path, monkeypatch):
    monkeypatch.setattr("hiniku.cli.score.BATCH_POSTS", 1)
    path = saved("a.jsonl", [{"id": 1, "parent_id": 9, "text": "waits"}, {"id": 2, "text": "b"}])
    command("score", path, "--output", tmp_path / "scores.jsonl")
    written = list(map(json.loads, (tmp_path / "scores.jsonl").read_text().splitlines()))
    assert written == command("score", path).records[::-1]


def test_a_table_keeps_every_row_and_column(command, saved, tmp_path):
    rows = "ID,Comment,Score,=Note\n1,Great,-3,ok\n2,a,b,c,d\n1,Great,,again\n,no id,,\n"
    output = tmp_path / "scores.csv"
    finished = command("score", saved("a.csv", rows), "--field", "text=comment", "--output", output)
    scored, broken, repeated, nameless = sheet_rows(output)
    assert finished.returncode == 1
    assert list(scored)[:5] == ["id", "text", "score", "sarcastic", "skipped"]
    assert (scored["text"], scored["input_Score"], scored["'=Note"]) == ("Great", "-3", "ok")
    assert broken["skipped"].startswith("rejected: the header has 4 cells")
    assert (repeated["skipped"], repeated["'=Note"]) == ("ignored: unchanged", "again")
    assert (nameless["text"], nameless["score"]) == ("no id", "")


def test_text_is_never_a_formula_and_reads_back_the_same(command, saved, tmp_path):
    path = saved("a.jsonl", [{"id": f"={n}", "text": text} for n, text in enumerate(FORMULAS)])
    for output in (tmp_path / "scores.csv", tmp_path / "scores.xlsx"):
        command("score", path, "--output", output)
        again = command("score", output, "--include-text").records
        assert [(r["id"], r["text"]) for r in again] == [
            (f"={n}", t) for n, t in enumerate(FORMULAS)
        ]
    cells = [cell for row in sheet_rows(tmp_path / "scores.csv") for cell in row.values()]
    assert not [cell for cell in cells if cell.startswith(tuple("=+-@＝"))]
    with zipfile.ZipFile(tmp_path / "scores.xlsx") as book:
        xml = book.read("xl/worksheets/sheet1.xml")
    assert b"<f" not in xml
    assert b"<r>" not in xml


def test_the_input_is_never_the_output(command, saved, tmp_path):
    path = saved("a.csv", "text\nHi\n")
    (tmp_path / "link.csv").symlink_to(path)
    for output in (path, tmp_path / "link.csv"):
        assert_refused(command("score", path, "--output", output), "is the input")
    assert_refused(command("score", path, "--output", tmp_path / "a.pdf"), ".xlsx")
    assert_refused(command("score", path, "--output", tmp_path / "no/a.csv"), "does not exist")
    assert path.read_text() == "text\nHi\n"


def test_a_failure_leaves_the_old_output_and_nothing_else(command, saved, tmp_path, monkeypatch):
    output = saved("scores.xlsx", "last week's")
    bad = saved("a.csv", b"text\n" + b"fine\n" * 60 + b"\x82\xa0")
    assert_refused(command("score", bad, "--output", output), "line 62", "--encoding")
    monkeypatch.setattr(writers, "EXCEL_ROWS", 2)
    assert_refused(command("score", saved("a.csv", "text\na\nb"), "--output", output), "do not fit")
    assert output.read_text() == "last week's"
    assert {path.name for path in tmp_path.iterdir()} == {"a.csv", "scores.xlsx"}
