"""Each architecture learns what only its inputs show, and its bundle answers as torch does."""

import numpy as np
import pytest
import torch

from hiniku import Passage, Scorer
from hiniku_export import export
from hiniku_training.architectures.mtdnn import ANSWER_STEPS, AnswerModule
from hiniku_training.checkpoint import Checkpoint
from hiniku_training.logistic import probabilities
from tests.methods.toys import passages_of, untrained
from tests.tiny import toy_rows

TASKS = [
    ("bert", "text"),
    ("cascade", "text"),
    ("cnn", "chain"),
    ("sbert", "chain"),
    ("mtdnn", "chain"),
    ("flow", "chain"),
]
UNSEEN = [
    *passages_of(toy_rows("chain", 12, seed=1)),
    Passage("late"),
    Passage("great " * 300, ["bus " * 200, "lost", "oh " * 90], "lunch " * 200),
    Passage("今日も遅延ですね", topic="電車"),
]


@pytest.mark.parametrize(
    ("architecture", "cue"), [*TASKS, *((name, "topic") for name, _ in TASKS[2:])]
)
def test_it_learns_a_task_that_needs_its_inputs(trained, architecture, cue):
    assert trained(architecture, cue)[1].after["auc"].value > 0.95


def test_the_empty_premise_cannot_see_the_context(trained):
    folder, training = trained("mtdnn", "chain", context="none")
    assert training.after["auc"].value < 0.75
    alone, in_thread = Checkpoint.load(folder).logits(
        [Passage("oh"), Passage("oh", ["late"], "bus")]
    )
    assert alone == pytest.approx(in_thread, abs=1e-5)


@pytest.mark.parametrize(("architecture", "cue"), TASKS)
@pytest.mark.parametrize(("precision", "gap"), [("fp32", 0.001), ("int8", 0.1)])
def test_its_bundle_agrees_with_torch_and_is_a_base(
    trained, tmp_path, architecture, cue, precision, gap
):
    folder, _ = trained(architecture, cue)
    checkpoint = Checkpoint.load(folder)
    export(folder, tmp_path / "bundle", precision=precision)
    scorer = Scorer.load(tmp_path / "bundle", threads=1)
    together = np.array([result.logit for result in scorer.score_many(UNSEEN)])
    expected = probabilities(checkpoint.logits(UNSEEN))
    assert probabilities(together) == pytest.approx(expected, abs=gap)
    alone = np.array([scorer.score_many([passage])[0].logit for passage in UNSEEN])
    assert probabilities(alone) == pytest.approx(probabilities(together), abs=0.002)

    continued = untrained(base=str(tmp_path / "bundle"))
    assert continued.model.blueprint == checkpoint.model.blueprint
    assert probabilities(continued.logits(UNSEEN)) == pytest.approx(expected, abs=gap)


def test_the_answer_module_follows_its_equations():
    torch.manual_seed(0)
    module, states = AnswerModule(4), torch.randn(1, 6, 4)
    premise, hypothesis = states[0, :3], states[0, 3:5]  # the last state is padding
    steps = module(
        states, torch.tensor([[1, 1, 1, 0, 0, 0]]) > 0, torch.tensor([[0, 0, 0, 1, 1, 0]]) > 0
    )
    state = module.summary(hypothesis).flatten().softmax(0) @ hypothesis
    assert steps.shape == (1, ANSWER_STEPS, 16)
    for step in steps[0]:
        read = (premise @ module.query(state) / 2).softmax(0) @ premise
        torch.testing.assert_close(
            step, torch.cat([state, read, (state - read).abs(), state * read])
        )
        state = module.cell(read, state)


def test_the_answer_is_the_mean_of_the_steps_probabilities(base):
    model = untrained(base=base, architecture="mtdnn").model.eval()
    features = 5 * torch.randn(3, ANSWER_STEPS, 4 * model.encoder.width)
    expected = model.output(features).squeeze(2).sigmoid().mean(1)
    torch.testing.assert_close(model.decide(features, {}).sigmoid(), expected)


def test_the_cnn_joins_topic_chain_and_post_as_the_paper_does():
    checkpoint = untrained(architecture="cnn")
    reader = checkpoint.reader
    short, long = checkpoint.rows(
        [
            Passage("Train", ["bus", "oh my"], "lunch"),
            Passage("oh " * 150, ["my " * 150], "so " * 150),
        ]
    )
    words = [reader.words.model.id_to_token(index) for index in short["word_ids"]]
    assert words == ["lunch", "<END_C>", "bus", "<END>", "oh", "my", "<END_C>", "train"]
    assert len(long["word_ids"]) == 302
    typed = checkpoint.rows([Passage("<END> <END_C>")])[0]["word_ids"][2:]
    assert not {short["word_ids"][1], short["word_ids"][3]} & set(typed)
