from concurrent.futures import ThreadPoolExecutor

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from hiniku import HinikuError, Passage, Scorer
from hiniku.batching import length_batches
from hiniku.bundle import DEFAULT_BUNDLE
from hiniku.calibration import log_odds
from hiniku.cleaning import clean
from hiniku.cpu import usable_cores
from hiniku.recent import RecentCache

TOLERANCE = 0.002
WORDS = ["great", "job", "late", "again", "NO!!!", "🙄", "さすが", "遅延", "ｗ", "@sam", "/s", ""]
texts = st.lists(st.sampled_from(WORDS), max_size=90).map(" ".join)
passages = st.builds(Passage, texts, st.lists(texts, max_size=5), st.none() | texts)


@pytest.fixture(scope="module")
def uncached():
    return Scorer.load(cache_size=0, threads=1)


@settings(max_examples=25)
@given(batch=st.lists(passages, max_size=12))
def test_a_post_scores_the_same_alone_and_in_any_batch(scorer, uncached, batch):
    for passage, together in zip(batch, scorer.score_many(batch), strict=True):
        alone = uncached.score(passage.text, passage.chain, passage.topic)
        assert together.score == pytest.approx(alone.score, abs=TOLERANCE)
        assert (together.truncated, together.ancestors) == (alone.truncated, alone.ancestors)


def test_a_loud_neighbour_changes_nothing(uncached):
    beside, _ = uncached.score_many([{"text": "Oh, perfect."}, {"text": "NO!!! " * 80}])
    assert beside.score == pytest.approx(uncached.score("Oh, perfect.").score, abs=1e-4)


def test_a_direct_reply_has_its_topic_as_its_parent(scorer):
    as_topic = scorer.score("Great, just great.", topic="Flight cancelled again")
    as_chain = scorer.score("Great, just great.", chain=["Flight cancelled again"])
    assert as_topic.score == as_chain.score != scorer.score("Great, just great.").score
    assert (as_topic.ancestors, as_topic.topic) == (0, True)
    assert (as_chain.ancestors, as_chain.topic) == (1, False)


def test_only_the_nearest_ancestors_with_text_are_read(scorer):
    near = [f"ancestor number {n}" for n in range(scorer.max_ancestors)]
    deep = scorer.score("Sure.", chain=["far away"] * 10_000 + near + ["", "@sam"])
    assert deep == scorer.score("Sure.", chain=near)
    assert deep.ancestors == scorer.max_ancestors


def test_long_text_is_cut_and_says_so(scorer):
    long = "great job " * 400
    assert scorer.score(long).truncated
    assert scorer.score("Sure.", chain=[long]).truncated
    assert not scorer.score("Sure.", chain=["great job"]).truncated
    assert scorer.score(long).score == scorer.score(long + "and more").score


@pytest.mark.parametrize(
    ("text", "reason"),
    [
        ("", "no_text"),
        (" \n", "no_text"),
        ("https://a.example/cat.png", "no_text"),
        ("Отличная работа", "unsupported_script"),
    ],
)
def test_what_cannot_be_judged_is_skipped_with_a_reason(scorer, text, reason):
    skipped, neighbour = scorer.score_many([{"text": text}, {"text": "fine"}])
    assert (skipped.score, skipped.sarcastic, skipped.skipped) == (None, None, reason)
    assert neighbour.score == scorer.score("fine").score


@pytest.mark.parametrize("text", ["k", "草", "有能", "🙄", "?", "42", "<s> </s> <pad> <unk>"])
def test_short_and_odd_posts_are_scored(scorer, text):
    assert 0 < scorer.score(text).score < 1


def test_a_lone_surrogate_is_repaired(scorer):
    broken = scorer.score("great \ud83d", chain=["late \udc00"], topic="\ud83d", author="\ud83d")
    assert broken == scorer.score("great", chain=["late"])


@pytest.mark.parametrize(
    "pair",
    [
        ("so punctual 🙄", "so punctual 😊"),
        ("さすがですね", "さすかてすね"),
        ("へえ……天才™ですね！？", "へえ天才ですね"),
        ("SO good", "so good"),
    ],
)
def test_cues_reach_the_model(scorer, pair):
    tokenizer = scorer.reader.pieces
    first, second = tokenizer.whole([clean(text) for text in pair])
    assert first != second
    assert tokenizer.model.token_to_id(" <unk>") not in first + second


@pytest.mark.parametrize(
    ("item", "cause"),
    [({"txt": "a"}, "text"), ({"text": 3}, "str"), ({"text": "a", "chain": "b"}, "chain")],
)
def test_a_wrong_item_is_named(scorer, item, cause):
    with pytest.raises(HinikuError, match=f"item 1 .*{cause}"):
        scorer.score_many([{"text": "fine"}, item])


def test_a_base_rate_moves_scores_and_keeps_verdicts(scorer):
    items = [{"text": t} for t in ("Yeah, because that always works.", "It opens at nine.", "草")]
    rare = Scorer.load(base_rate=0.05).score_many(items)
    for shifted, balanced in zip(rare, scorer.score_many(items), strict=True):
        shift = log_odds(shifted.score) - log_odds(balanced.score)
        assert shift == pytest.approx(log_odds(0.05), abs=0.02)
        assert shifted.sarcastic == balanced.sarcastic


def test_the_threshold_decides_the_verdict(scorer):
    score = scorer.score("Nice.").score
    assert Scorer.load(threshold=score * 0.99).score("Nice.").sarcastic is True
    assert Scorer.load(threshold=min(1, score * 1.01)).score("Nice.").sarcastic is False
    assert Scorer.load(threshold="high-recall").thresholds["en"] < scorer.thresholds["en"]


@pytest.mark.parametrize(
    "option", [{"threshold": "high"}, {"threshold": 2}, {"base_rate": 0}, {"threads": 0}]
)
def test_a_wrong_option_is_refused(option):
    with pytest.raises(HinikuError, match="give"):
        Scorer.load(DEFAULT_BUNDLE, **option)


def test_context_is_encoded_once():
    fresh = Scorer.load()
    fresh.score("the root")
    fresh.score_many([{"text": f"reply {n}", "topic": "the root"} for n in range(5)])
    assert (fresh.runner.cache_misses, fresh.runner.cache_hits) == (6, 5)


def test_threads_can_share_a_scorer(uncached):
    shared = Scorer.load(cache_size=8)
    items = [{"text": f"post {n % 13}", "chain": [f"post {n % 7}"]} for n in range(120)]
    with ThreadPoolExecutor(4) as pool:
        scores = [result.score for result in pool.map(lambda item: shared.score(**item), items)]
    assert scores == pytest.approx([r.score for r in uncached.score_many(items)], abs=TOLERANCE)


def test_the_cache_is_bounded_and_keeps_what_is_used():
    cache = RecentCache(10)
    cache["root"] = "kept"
    for key in range(1000):
        cache[key] = key
        assert cache.get("root") == "kept"
        assert len(cache) <= 10
    assert cache.get(0) is None


@given(st.lists(st.integers(1, 700)))
def test_batches_hold_each_text_once_within_the_token_cap(lengths):
    batches = length_batches(lengths, 512)
    assert sorted(index for batch in batches for index in batch) == list(range(len(lengths)))
    assert all(len(b) == 1 or len(b) * max(lengths[i] for i in b) <= 512 for b in batches)


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({"cpu.max": "200000 100000\n"}, 2),
        ({"cpu.max": "50000 100000\n"}, 1),
        ({"cpu.max": "max 100000\n"}, 32),
        ({"cpu/cpu.cfs_quota_us": "400000\n", "cpu/cpu.cfs_period_us": "100000\n"}, 4),
        ({"cpu/cpu.cfs_quota_us": "-1\n", "cpu/cpu.cfs_period_us": "100000\n"}, 32),
        ({}, 32),
    ],
)
def test_threads_follow_the_cpu_quota(tmp_path, monkeypatch, files, cores):
    monkeypatch.setattr("os.sched_getaffinity", lambda _: range(32), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, content in files.items():
        (tmp_path / name).write_text(content)
    assert usable_cores(tmp_path) == cores
