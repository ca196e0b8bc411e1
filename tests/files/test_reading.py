"""A file as people save it gives the clean file's posts, or an error that names the cause."""

import csv
import gzip
import io
from datetime import datetime

import duckdb
import pytest
import xlsxwriter
from hypothesis import given
from hypothesis import strategies as st

from hiniku.errors import HinikuError, RecordError
from hiniku.files import Feed
from hiniku.files.columns import Columns
from hiniku.files.delimited import read_delimited
from hiniku.posts import MAX_RECORD_BYTES, Post
from hiniku.shapes import Parser

LONG_ID = "2100000000000000001"
CLEAN = (
    f'id,parent_id,text\n{LONG_ID},,"Late, again"\n2,{LONG_ID},"""Great""\nさすが①"\n3,2,#fine\n'
)
POSTS = [
    Post(id=LONG_ID, text="Late, again"),
    Post(id="2", parent_id=LONG_ID, text='"Great"\nさすが①'),
    Post(id="3", parent_id="2", text="#fine"),
]
ROWS = list(csv.reader(io.StringIO(CLEAN)))


def read(path, encoding="utf-8", **options):
    """Each post, or each reject's number and message."""
    with Feed(path, Parser(**options), encoding) as feed:
        return [
            f"{e.number}: {e.event}" if isinstance(e.event, RecordError) else e.event for e in feed
        ]


def written(rows, **dialect):
    text = io.StringIO()
    csv.writer(text, **dialect).writerows(rows)
    return text.getvalue()


def workbook(path, *sheets, corner=(0, 0)):
    with xlsxwriter.Workbook(path, {"default_date_format": "yyyy-mm-dd"}) as book:
        for rows in sheets:
            sheet = book.add_worksheet()
            for number, row in enumerate(rows):
                sheet.write_row(corner[0] + number, corner[1], row)
    return path


AS_SAVED = {
    "clean": CLEAN,
    "byte-order mark": "\ufeff" + CLEAN,
    "windows": CLEAN.replace("\n", "\r\n"),
    "old mac": CLEAN.replace("\n", "\r"),
    "no last line end": CLEAN.rstrip(),
    "semicolons": written(ROWS, delimiter=";"),
    "tabs": written(ROWS, delimiter="\t"),
    "all quoted": written(ROWS, quoting=csv.QUOTE_ALL),
    "title": 'Decisions, "March"\nFormat,text\n\n' + CLEAN,
    "sep line": "sep=;\n" + written(ROWS, delimiter=";"),
    "headers as words": CLEAN.replace("id,parent_id,text", " ID ,Parent Id,ＴＥＸＴ"),
    "empty rows": CLEAN.replace("\n3", "\n\n,,\n  \n3") + ",,\n\n",
    "spaces": CLEAN.replace(',"', ', "').replace("3,2,", "3 , 2 , "),
    "unnamed columns": written([["", *row, ""] for row in ROWS]),
    "joined files": CLEAN.replace("\n3", "\n\ufeffid,parent_id,text\n3"),
    "pandas floats": CLEAN.replace("3,2,", "3,2.0,").replace(",,", ",NULL,"),
    "code fence": f"```csv\n{CLEAN}```\n",
    "gzip": gzip.compress(CLEAN.encode()),
}


@pytest.mark.parametrize("kind", AS_SAVED)
@pytest.mark.parametrize("name", ["posts.CSV", "no suffix"])
def test_delimited_text(saved, kind, name):
    if (kind, name) == ("title", "no suffix"):  # the first line that could be a header decides
        content = AS_SAVED[kind].replace("Format,text\n", "")
    else:
        content = AS_SAVED[kind]
    assert read(saved(name, content)) == POSTS


@pytest.mark.parametrize(("written_as", "named"), [("cp932", "Shift_JIS"), ("utf-16", "utf-16")])
def test_other_encodings_must_be_named(saved, written_as, named):
    path = saved("posts.csv", CLEAN.encode(written_as))
    with pytest.raises(HinikuError, match="--encoding shift_jis"):
        read(path)
    assert read(path, named) == POSTS


@given(st.lists(st.text('ab ,;\t"\n#', min_size=1).map(str.strip), max_size=5), st.data())
def test_whatever_a_csv_writer_writes_is_read_back(texts, data):
    rows = [[str(number), text] for number, text in enumerate(texts)]
    content = written([["id", "text"], *rows], delimiter=data.draw(st.sampled_from(",;\t|")))
    head, *rest = io.StringIO(content, newline=None)
    _, found = read_delimited([head], rest, Columns(Parser()), "posts", "utf-8")
    assert [cells for _, cells in found] == rows


def test_an_unquoted_comma_spoils_only_its_row(saved):
    first, *rejects = read(
        saved("a.csv", "id,text\n1,fine\n2,oh, great\n3,well, well\n4,yes, sure")
    )
    assert first == Post(id="1", text="fine")
    assert [reject[:2] for reject in rejects] == ["3:", "4:", "5:"]
    assert "double quotes" in rejects[0]


def test_a_stray_quote_swallows_no_rows(saved):
    reject, *posts = read(saved("a.csv", 'id,text\n1,"open\n2,fine\n3,"two\nlines"\n4,"end'))
    assert reject.startswith("2: a cell starts with")
    assert posts[:2] == [Post(id="2", text="fine"), Post(id="3", text="two\nlines")]
    assert posts[2].startswith("5: a cell starts with")


def test_a_lone_column_and_plain_tsv_keep_their_punctuation(saved):
    texts = ["oh, great; really", '"Great" job', '"open', "it's"]
    for content in ("text\n" + "\n".join(texts), "text\tn\n" + "\t1\n".join(texts)):
        posts = read(saved("a.csv", content))
        assert [(post.id, post.text) for post in posts] == list(zip("1234", texts, strict=True))


def test_a_rounded_id_is_rejected(saved, tmp_path):
    in_excel = workbook(tmp_path / "a.xlsx", [["id", "text"], [10**15 + 1, "a"], [10**14 + 1, "b"]])
    for path in (saved("a.csv", f"id,text\n2.1E+18,a\n{10**14 + 1},b"), in_excel):
        reject, post = read(path)
        assert reject.startswith("2: a spreadsheet has rounded `id`")
        assert post.id == str(10**14 + 1)


@pytest.mark.parametrize(
    ("cell", "chain"),
    [('["a", "b"]', ["a", "b"]), ("['a', \"it's\"]", ["a", "it's"]), ("[sic]", ["[sic]"])],
)
def test_a_chain_in_a_cell(saved, cell, chain):
    (post,) = read(saved("a.csv", written([["text", "chain"], ["hi", cell]])))
    assert post.chain == chain


def test_mapped_columns(saved):
    path = saved("a.csv", "No.,コメント,User.Name\n7,さすが,ann\n")
    fields = {"id": "no.", "text": "コメント", "author": "user.name"}
    assert read(path, fields=fields) == [Post(id="7", text="さすが", author="ann")]


def test_a_reddit_table(saved):
    content = "id,link_id,parent_id,body,edited\nc,t3_p,t3_p,a &amp; b,False\n"
    (post,) = read(saved("a.csv", content), shape="reddit")
    assert (post.id, post.text) == ("t1_c", "a & b")


def test_excel(tmp_path, caplog):
    rows = [["Decisions"], [], ["ID", "Parent ID", "Text"], *ROWS[1:3], [], [3, 2, "#fine"]]
    path = workbook(tmp_path / "a.xlsx", [], [["Read me"]], rows, ROWS, corner=(2, 1))
    assert read(path) == POSTS
    assert "not 'Sheet4'" in caplog.text


def test_excel_cells_of_other_types(tmp_path):
    rows = [["id", "text", "created_at"], [1, 42, datetime(2026, 3, 5, 10)], [None, "no id"]]
    post, reject = read(workbook(tmp_path / "a.xlsx", rows, corner=(2, 0)))
    assert post == Post(id="1", text="42", created_at="2026-03-05T10:00:00Z")
    assert reject == "5: the record has no `id`"


def test_parquet(tmp_path):
    query = f"""SELECT {LONG_ID} AS "ID", NULL::BIGINT AS parent_id, {{'content': 'Hi'}} AS body,
        ['a'] AS chain, TIMESTAMPTZ '2026-03-05 19:00:00+09' AS created_at"""
    duckdb.sql(query).write_parquet(str(tmp_path / "a.parquet"))
    path = (tmp_path / "a.parquet").rename(tmp_path / "[copy] *.parquet")
    assert read(path, fields={"text": "body.content"}) == [
        Post(id=LONG_ID, text="Hi", chain=["a"], created_at="2026-03-05T10:00:00Z")
    ]


def test_json_lines_number_their_rejects(saved):
    good = b'{"id": 1, "text": "a\xe2\x80\xa8b"}'
    long = b'{"id": 2, "text": "' + b"x" * 2 * MAX_RECORD_BYTES + b'"}'
    lines = [
        b"\xef\xbb\xbf" + good,
        b"",
        b"{",
        long,
        b'{"text": "\x82\xa0"}',
        b'{"text": ""}',
        good,
    ]
    first, *rejects, last = read(saved("a.jsonl.gz", gzip.compress(b"\r\n".join(lines))))
    assert first == last == Post(id="1", text="a\u2028b")
    causes = [
        "3: the record is not JSON",
        "4: the record is over",
        "5: the line is not utf-8",
        "6:",
    ]
    assert [reject[: len(cause)] for reject, cause in zip(rejects, causes, strict=True)] == causes


def test_a_row_over_the_limit_spoils_only_itself(saved):
    reject, post = read(saved("a.csv", f'id,text\n1,"{"x" * 2 * MAX_RECORD_BYTES}"\n2,fine'))
    assert reject.startswith("2: the record is over the limit")
    assert post.id == "2"


@pytest.mark.parametrize(
    ("name", "content", "options", "message"),
    [
        ("a.csv", "", {}, "is empty"),
        ("a.csv", "id;comment\n1;a, b, c", {}, "only `id`, `comment`.*--field text="),
        ("a.csv", "text,Text\na,b", {}, "two columns called `text`"),
        ("a.csv", "text\na", {"fields": {"id": "key"}}, "no column `key`"),
        ("a.csv", "key,parent_id,text\n7,1,a", {}, "--field id="),
        ("a.csv", CLEAN, {"encoding": "klingon"}, "no encoding 'klingon'"),
        ("a.csv.gz", gzip.compress(CLEAN.encode())[:-12], {}, "cut short"),
        ("a.xlsx", CLEAN, {}, "cannot be read as a workbook"),
        ("a.parquet", CLEAN, {}, "cannot be read as Parquet"),
        ("a.json", '[{"id": 1, "text": "a"}]', {}, "one JSON document"),
        ("a.zst", b"\x28\xb5", {}, "unpack it"),
        ("a.jsonl", [{"id": "c", "body": "a", "link_id": "t3_p"}] * 50, {}, "--shape reddit"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_files_that_cannot_be_read(saved, name, content, options, message):
    with pytest.raises(HinikuError, match=message):
        read(saved(name, content), **options)
