"""The mathematics of the three steps, and every method from end to end."""

import pytest
import torch
from transformers import AutoModelForMaskedLM

from hiniku import Passage
from hiniku_training.augmentation import picking
from hiniku_training.augmentation.consistency import Consistency, Copy, divergence
from hiniku_training.augmentation.generated import generated_examples, read_pools
from hiniku_training.augmentation.language_model import LanguageModel, likeliest
from hiniku_training.augmentation.mixing import Mixer
from hiniku_training.checkpoint import Checkpoint
from hiniku_training.curriculum import Lesson
from hiniku_training.mix import read_mix
from tests.methods.toys import passages_of, settings_of, untrained
from tests.tiny import tiny_base, toy_rows, write_rows

ATTENTION = torch.tensor(
    [
        [0.01, 0.10, 0.11, 0.12, 0.13, 0.10, 0.11, 0.12, 0.09, 0.11],
        [0.40, 0.02, 0.01, 0.03, 0.04, 0.10, 0.10, 0.10, 0.10, 0.10],
    ]
)
WITH_ENCODERS = ["bert", "sbert", "mtdnn", "flow"]
THREAD = Passage("oh great bus", ["train is late"], "lunch today")


@pytest.mark.parametrize(
    ("layers", "pick", "expected"),
    [
        ("1", "deviation", [0]),
        ("top", "deviation", []),
        ("1", "share", [0, 1, 8]),
        ("top", "share", [1, 2, 3]),
        ("1-2", "deviation", [1, 2]),
    ],
)
def test_picks_on_a_known_map(layers, pick, expected):
    flags = picking.unattended(ATTENTION, settings_of(attention_layers=layers, pick=pick))
    assert flags.nonzero().flatten().tolist() == expected


@pytest.mark.parametrize("pick", ["share", "deviation"])
def test_a_post_of_one_token_keeps_it(pick):
    assert not picking.unattended(torch.ones(2, 1), settings_of(pick=pick)).any()


@pytest.mark.parametrize(
    ("given", "expected"),
    [(9, [8]), ([7, 9, 12], [6, 8, 11]), ("4-6, 2", [1, 3, 4, 5]), ("11-top", [10, 11])],
)
def test_layer_sets(given, expected):
    assert (
        picking.parse_layers(settings_of(attention_layers=given).attention_layers, 12) == expected
    )


def test_the_baselines_pick_all_tokens_or_their_share():
    generator = torch.Generator().manual_seed(0)
    assert picking.unguided(20, settings_of(augment="vda"), generator).all()
    first, second = (picking.unguided(20, settings_of(augment="random"), generator) for _ in "12")
    assert first.sum() == second.sum() == 6
    assert not first.equal(second)


def test_attention_is_the_first_tokens_on_the_post_alone(base):
    checkpoint = untrained(base=base, architecture="mtdnn")
    row = checkpoint.rows([THREAD])[0]
    reference = AutoModelForMaskedLM.from_pretrained(base, attn_implementation="eager")
    layers = reference(
        torch.tensor([row["pair_ids"]]),
        token_type_ids=torch.tensor([row["pair_segments"]]),
        output_attentions=True,
    ).attentions
    expected = torch.stack([layer[0, :, 0, -4:-1].mean(0) for layer in layers])
    padded_beside = Passage("oh great bus again", ["train is late"], "lunch today")
    torch.testing.assert_close(
        picking.attention_maps(checkpoint, [THREAD, padded_beside])[0], expected
    )


@pytest.fixture
def vocabulary():
    """An embedding matrix, and a peaked distribution over it for each of 40 tokens."""
    torch.manual_seed(0)
    return torch.randn(5000, 16) + 1, 8 * torch.randn(40, 5000)


@pytest.mark.parametrize("noise", ["probabilities", "logits"])
def test_without_noise_the_mix_is_the_full_equation(vocabulary, noise):
    matrix, logits = vocabulary
    scores = logits.softmax(1) if noise == "probabilities" else logits
    mixed = Mixer(matrix, noise, 0)(likeliest(logits), torch.Generator())
    torch.testing.assert_close(mixed, scores.softmax(1) @ matrix, atol=1e-3, rtol=0)


@pytest.mark.parametrize(("noise", "scale"), [("probabilities", 0.05), ("logits", 1)])
def test_with_noise_it_is_the_full_equation_on_the_same_draws(vocabulary, noise, scale):
    matrix, logits = vocabulary
    guesses = likeliest(logits)
    drawn = torch.randn(guesses.ids.shape, generator=torch.Generator().manual_seed(1))
    everywhere = scale * torch.randn(logits.shape).scatter(1, guesses.ids.long(), drawn)
    scores = logits.softmax(1) if noise == "probabilities" else logits
    mixed = Mixer(matrix, noise, None)(guesses, torch.Generator().manual_seed(1))
    torch.testing.assert_close(mixed, (scores + everywhere).softmax(1) @ matrix, atol=5e-3, rtol=0)


def test_the_language_model_reads_the_unmasked_post(base):
    pieces = untrained(base=base).reader.pieces
    posts = pieces.whole(["oh great bus", "late", "so " * 100])
    guesses = LanguageModel(base, pieces).guess(pieces, posts)
    assert [len(guess.ids) for guess in guesses] == [3, 1, 100]
    logits = AutoModelForMaskedLM.from_pretrained(base)(
        torch.tensor([pieces.wrap(posts[0])])
    ).logits
    expected = logits[0, 1:-1].log_softmax(1).gather(1, guesses[0].ids.long())
    torch.testing.assert_close(guesses[0].log_probabilities, expected, atol=0.05, rtol=0)


def test_a_pruned_vocabulary_borrows_the_whole_ones_language_model(tmp_path):
    whole = tiny_base(tmp_path, "xlm-roberta")
    pieces = untrained(base=whole, vocabulary_size=90).reader.pieces
    (guesses,) = LanguageModel(whole, pieces).guess(pieces, pieces.whole(["oh bus"]))
    assert guesses.ids.max() < pieces.model.get_vocab_size() <= 90
    assert guesses.log_probabilities.exp().sum(1).min() > 0.9


def _objective(checkpoint, embedding):
    """Noise on the post's middle token, "great"."""
    copy = Copy([picking.post_start(checkpoint, 3) + 1], embedding[None])
    objective = Consistency(checkpoint.model.eval(), {THREAD.text: copy})
    row, other = checkpoint.rows([THREAD, Passage("lost")])
    return objective, objective.collate(
        [Lesson(other, 0, 1, "lost"), Lesson(row, 1, 1, THREAD.text)]
    )


@pytest.mark.parametrize("architecture", WITH_ENCODERS)
def test_only_the_picked_token_of_the_post_changes(base, architecture):
    checkpoint = untrained(base=base, architecture=architecture)
    encoder, ids = checkpoint.model.encoder, checkpoint.reader.pieces.model.token_to_id
    _, inputs = _objective(checkpoint, encoder.table.weight[ids("thanks")].detach())
    batch = inputs["batch"]
    if architecture == "sbert":  # its CNN reads words, which get no noise
        expected = checkpoint.rows([THREAD])[0]
        expected["post_ids"][2] = ids("thanks")
    else:
        expected = checkpoint.rows([Passage("oh thanks bus", THREAD.chain, THREAD.topic)])[0]
    reference = checkpoint.model(checkpoint.model.collate([checkpoint.rows([THREAD])[0], expected]))
    torch.testing.assert_close(checkpoint.model(batch)[1:], reference)
    assert reference[0] != reference[1]


def test_the_loss_is_cross_entropy_plus_kl_from_the_original(base):
    checkpoint = untrained(base=base, architecture="bert")
    checkpoint.model.encoder.transformer.encoder.layer[1].attention.self.value.weight.data *= 10
    objective, inputs = _objective(checkpoint, 3 * torch.randn(32))
    other, p, q = checkpoint.model(inputs["batch"]).double().sigmoid()
    kl = p * (p / q).log() + (1 - p) * ((1 - p) / (1 - q)).log()
    assert kl > 0.0003
    expected = (-(1 - other).log() - p.log() + kl) / 2
    assert objective(**inputs)["loss"].item() == pytest.approx(expected.item(), abs=2e-5)
    one_way = divergence(torch.logit(torch.tensor(0.9)), torch.tensor(0.0))
    assert one_way.item() == pytest.approx(0.368064, abs=1e-5)


@pytest.mark.parametrize(
    ("architecture", "options", "shares"),
    [
        ("bert", {"augment": "attention"}, (0.25, 0.4)),
        (
            "mtdnn",
            {"augment": "attention", "pick": "deviation", "noise": "probabilities"},
            (0, 0.3),
        ),
        ("flow", {"augment": "vda"}, (0.99, 1.01)),
        ("sbert", {"augment": "random"}, (0.25, 0.4)),
    ],
)
def test_each_method_trains_with_one_pass_of_the_language_model(
    trained, monkeypatch, architecture, options, shares
):
    calls, guess = [], LanguageModel.guess
    monkeypatch.setattr(LanguageModel, "guess", lambda *given: calls.append(1) or guess(*given))
    _, training = trained(architecture, "text", **options)
    assert shares[0] < training.picked_share < shares[1]
    assert training.after["auc"].value > 0.9
    assert len(calls) == 1


def test_augmentation_changes_the_model(trained):
    passages = passages_of(toy_rows("text", 10, seed=1))
    runs = (trained("bert", "text"), trained("bert", "text", augment="attention"))
    plain, augmented = (Checkpoint.load(folder).logits(passages) for folder, _ in runs)
    assert abs(plain - augmented).max() > 0.01


@pytest.mark.parametrize("sincere_rows", [0, 3, 40])
def test_generated_posts_come_with_as_many_sincere_ones(toy_file, tmp_path, sincere_rows):
    mix = read_mix(settings_of(data=[toy_file("text")]))
    rows = [{"text": f"written {n}"} for n in range(10)] + [{"text": mix.test[0].passage.text}]
    rows += [{"text": f"plain {n}", "label": 0} for n in range(sincere_rows)]
    settings = settings_of(augment="generated", generated=write_rows(tmp_path / "new.jsonl", rows))
    added = generated_examples(read_pools(settings), mix, settings)
    assert [example.label for example in added] == [1] * 10 + [0] * 10
    assert {e.passage.text for e in added[:10]} == {f"written {n}" for n in range(10)}
    assert sum(e.passage.text.startswith("plain") for e in added) == min(10, sincere_rows)


def test_a_model_learns_from_generated_posts(trained, tmp_path):
    rows = [
        {"text": f"thanks {row['text']}", "chain": row["chain"]} for row in toy_rows("topic", 99)
    ]
    generated = write_rows(tmp_path / "new.jsonl", rows)
    folder, _ = trained("bert", "text", augment="generated", generated=generated)
    checkpoint = Checkpoint.load(folder)
    assert checkpoint.logits([Passage("thanks oh my bus")])[0] > 1
    assert checkpoint.origin.sources[-1].rows == 198
