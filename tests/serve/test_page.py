"""The page at /, in Chromium."""

import pytest

from hiniku.server.limits import MAX_EXPLAINED_POSTS
from tests.serve.browser import chromium, settle

MARKUP = "🙄🙄 <img src=x onerror=alert(1)> <b>great</b> &amp; </textarea><script>alert(2)</script>"


@pytest.fixture(scope="module")
def browser():
    with chromium() as browser:
        yield browser


@pytest.fixture
def page(browser, url):
    with browser.new_page() as page:
        page.goto(url)
        settle(page)
        yield page


def shown_scores(page):
    return [float(text) for text in page.locator(".score").all_text_contents()]


def test_it_needs_only_its_own_server(browser, url):
    requests, complaints = [], []
    with browser.new_page() as page:
        page.on("request", lambda request: requests.append(request.url))
        page.on("console", lambda message: complaints.append(message.text))
        page.goto(url)
        settle(page)
    assert requests == [f"{url}/", f"{url}/score?explain=true"]
    assert complaints == []


def test_a_typed_thread_shows_pythons_scores_and_spans(page, scorer):
    page.get_by_role("button", name="日本語の例").click()
    page.get_by_role("button", name="Remove").last.click()
    page.get_by_role("button", name="Add a reply").click()
    texts = ["電車が止まった", "また遅延です", "👏𠮷野家も驚く、さすがの対応ですね"]
    for label, text in zip(["First post", "Reply 1", "Reply 2"], texts, strict=True):
        page.get_by_label(label).fill(text)
    settle(page)

    root, parent, reply = texts
    explanation = scorer.explain(reply, chain=[parent], topic=root)
    expected = [scorer.score(root), scorer.score(parent, topic=root), explanation.result]
    assert shown_scores(page) == pytest.approx([r.score for r in expected], abs=0.0051)
    assert page.locator(".marked").all_text_contents() == texts
    last = page.locator("li").last
    assert explanation.spans[0].text in last.locator("mark").all_text_contents()
    assert "Reply 1" in last.locator(".context").text_content()


def test_markup_in_posts_stays_text(page):
    for box in page.locator("textarea").all():
        box.fill(MARKUP)
    settle(page)
    assert page.locator(".marked").all_text_contents() == [MARKUP] * 3
    assert page.locator("#thread :is(img, b, script)").count() == 0


def test_a_refusal_is_shown_in_place_of_stale_scores(page):
    for _ in range(MAX_EXPLAINED_POSTS):
        page.get_by_role("button", name="Add a reply").dispatch_event("click")
    settle(page)
    assert f"the limit is {MAX_EXPLAINED_POSTS}" in page.get_by_role("alert").text_content()
    assert shown_scores(page) == []
