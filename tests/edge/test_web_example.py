"""examples/web on onnxruntime-web, in Chromium, against Python."""

import json
import random
import shutil
import statistics
import subprocess
import threading
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from pathlib import Path

import pytest

from hiniku import Passage
from hiniku.cleaning import clean
from hiniku.cli import run
from tests.programs import find_program
from tests.serve.browser import chromium

EXAMPLE = Path(__file__).parents[2] / "examples" / "web"
TOLERANCE = 0.02
"""WebAssembly sums floats in another order, which now and then moves an int8 value one step."""
PASSAGES = [
    {"text": "Great, just great."},
    {"text": "Great, just great.", "topic": "Flight cancelled again"},
    {"text": "Great, just great.", "chain": ["Flight cancelled again", "We got upgraded!"]},
    {
        "text": "so punctual 🙄",
        "chain": ["a", "Bus is late", "", "Again?", "Yes"],
        "topic": "Buses",
    },
    {"text": "@bob “Sure” it’s [fine](https://example.com) /s", "chain": ["https://example.com"]},
    {"text": "great job " * 400, "chain": ["😊" * 500], "topic": "Report\n\nIt broke"},
    {"text": "<s> [SEP] </s> <unk> 👨\u200d👩\u200d👧 𓀀𓀀 fine"},
    {"text": "さすがですね", "chain": ["また遅延だそうです"], "topic": "今朝の電車"},
    {"text": "へえ……天才™ですね！？ｗｗｗ", "chain": ["ﾊﾟｽﾜｰﾄﾞは1234です", "覚えやすい"]},
    {"text": "𠮷野家の対応、最高～（棒）", "topic": "注文を３回間違えられた"},
    {"text": "本当にお上手ですね。" * 60, "chain": ["見て見て"]},
    {"text": " https://example.com "},
    {"text": "Ну конечно, отлично"},
]
CLUES = ["[a](/b)", "http://a.b", "WWW.a.b", "www.a.b", "<url>", "@a", "a@b.c", "u/a", ">>1"]
CLUES += [
    "#not",
    "#皮肉",
    "/S",
    "(棒)",
    "it ' s",
    " ,",
    "“",
    "\x1c",
    "\x85",
    "\ufeff",
    "ｶﾞ",
    "🙄",
    "é",
]


class QuietFiles(SimpleHTTPRequestHandler):
    def log_message(self, *_):
        pass


@pytest.fixture(scope="module")
def page(tmp_path_factory):
    """The example's page, set up as the docs say."""
    folder = tmp_path_factory.mktemp("web")
    left_out = shutil.ignore_patterns("node_modules", "bundle")
    shutil.copytree(EXAMPLE, folder, ignore=left_out, dirs_exist_ok=True)
    npm = find_program("npm", "Node.js")
    install = [npm, "install", "--prefer-offline", "--ignore-scripts", "--no-audit", "--no-fund"]
    subprocess.run(install, cwd=folder, check=True)
    assert run(["export", "default", "--out", str(folder / "bundle")]) == 0
    files = ThreadingHTTPServer(("127.0.0.1", 0), partial(QuietFiles, directory=folder))
    with files, chromium() as browser:
        threading.Thread(target=files.serve_forever, daemon=True).start()
        page = browser.new_page()
        page.set_default_timeout(120_000)
        page.goto(f"http://127.0.0.1:{files.server_port}/")
        yield page
        files.shutdown()


@pytest.fixture(scope="module")
def in_browser(page):
    """Calls one of the example's functions on each item."""
    loaded = page.evaluate_handle(
        """import("./scorer.js").then(({ loadScorer }) =>
            loadScorer(async (name) => (await fetch(`bundle/${name}`)).bytes()))"""
    )
    each = """async (scorer, [name, items]) => {
        const results = [];
        for (const item of items) results.push(await scorer[name](item));
        return results;
    }"""
    return lambda name, items: loaded.evaluate(each, [name, items])


def test_the_form_shows_pythons_score(page, scorer):
    page.get_by_role("button", name="Score").click()
    shown = json.loads(page.locator("output:not(:empty)").text_content())
    expected = scorer.score("Great, just great.", topic="Flight cancelled again")
    assert shown["score"] == pytest.approx(expected.score, abs=TOLERANCE)


def test_scores_are_pythons(in_browser, scorer):
    scores = [result["score"] for result in in_browser("score", PASSAGES)]
    expected = [result.score for result in scorer.score_many(PASSAGES)]
    assert scores == pytest.approx(expected, abs=TOLERANCE)
    gaps = [abs(ours - theirs) for ours, theirs in zip(scores, expected, strict=True) if ours]
    assert statistics.median(gaps) < 0.001


def test_cleaning_and_token_ids_are_exactly_pythons(in_browser, scorer):
    generator = random.Random(0)
    texts = ["".join(generator.choices([*CLUES, *"   a"], k=6)) for _ in range(2000)]
    texts += [text for p in PASSAGES for text in (p["text"], *p.get("chain", ()))]
    cleaned = list(map(clean, texts))
    assert in_browser("clean", texts) == cleaned
    rows = scorer.reader.rows([Passage(text) for text in cleaned])
    assert in_browser("tokenIds", cleaned) == [row["text0"] for row, _ in rows]
