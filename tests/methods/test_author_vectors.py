import numpy as np
import pytest

from hiniku import Passage, Scorer
from hiniku_export import export
from hiniku_training.author_vectors import build_author_tables, canonical_views
from hiniku_training.checkpoint import Checkpoint
from tests.methods.toys import passages_of, untrained
from tests.tiny import toy_rows

# In one pass nothing can be learned by heart, so only the author tells.
ONE_PASS = {"author_vectors": True, "head_learning_rate": 0.02, "epochs": 1, "batch_size": 4}


def test_cca_finds_what_two_views_share():
    rng = np.random.default_rng(0)
    shared = rng.normal(size=(2000, 1))
    first, second = (
        np.hstack([shared, rng.normal(size=(2000, n))])
        @ np.linalg.qr(rng.normal(size=(n + 1,) * 2))[0]
        for n in (2, 5)
    )
    left, right = canonical_views(first, second)
    agreement = [np.corrcoef(left[:, axis], right[:, axis])[0, 1] for axis in range(3)]
    assert agreement[0] > 0.99
    assert max(agreement[1:]) < 0.1


def test_authors_who_write_alike_get_like_vectors():
    rng = np.random.default_rng(0)
    subjects = [[f"{subject}{n}" for n in range(30)] for subject in ("rail", "food")]
    passages = [
        Passage(" ".join(rng.choice(subjects[author % 2], 8)), author=f"user-{author}")
        for author in range(20)
        for _ in range(10)
    ]
    tables = build_author_tables([*passages, Passage("rail1 rail2", author="once")], seed=0)
    rows = [tables.identities.row(passage)["author_row"][0] for passage in passages[::10]]
    vectors = tables.authors[np.array(rows) - 1]
    likeness = vectors @ vectors.T - 2 * np.eye(20)
    assert (likeness.argmax(1) % 2 == np.arange(20) % 2).all()
    assert tables.identities.row(Passage("", author="once"))["author_row"] == [0]


@pytest.mark.parametrize("architecture", ["cascade", "mtdnn", "flow"])
def test_the_bundle_uses_them_without_holding_a_name(trained, tmp_path, architecture):
    folder, _ = trained(architecture, "author", **ONE_PASS)
    export(folder, tmp_path / "bundle", precision="fp32")
    assert not any(b"user-" in path.read_bytes() for path in (tmp_path / "bundle").iterdir())
    authors = [*(f"user-{number}" for number in range(8)), "stranger", None]
    passages = [Passage("oh my bus", author=author) for author in authors]
    results = Scorer.load(tmp_path / "bundle", threads=1).score_many(passages)
    *known, stranger, nobody = logits = [result.logit for result in results]
    assert max(known[0::2]) < min(known[1::2])
    assert stranger == pytest.approx(nobody, abs=1e-5)
    assert untrained(base=str(tmp_path / "bundle")).logits(passages) == pytest.approx(
        logits, abs=1e-3
    )


def test_training_moves_the_default_and_no_authors_vector(trained):
    folder, _ = trained("cascade", "author", **ONE_PASS)
    authors = Checkpoint.load(folder).model.identities.authors
    assert authors.default.abs().max() > 0
    assert not authors.table.weight.requires_grad
    assert authors.table.weight[1:].norm(dim=1) == pytest.approx(1, abs=1e-5)


@pytest.mark.parametrize("architecture", ["bert", "cnn", "sbert"])
def test_adding_them_leaves_a_trained_model_as_it_was(trained, architecture):
    folder, _ = trained(architecture, "text" if architecture == "bert" else "chain")
    passages = passages_of(toy_rows("author", 40))
    started = untrained(passages, base=str(folder), author_vectors=True)
    assert started.model.blueprint.authors == 8
    assert started.logits(passages) == pytest.approx(
        Checkpoint.load(folder).logits(passages), abs=1e-5
    )
