"""What teams would score with instead. A classifier's speed does not depend on its head's
weights, so the large models run untrained."""

from collections.abc import Callable, Sequence
from pathlib import Path

import onnxruntime
from onnxruntime.quantization import QuantType, quantize_dynamic
from onnxruntime.transformers.optimizer import optimize_model
from optimum.exporters.onnx import main_export
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import Pipeline, make_pipeline, make_union
from tokenizers import Tokenizer
from transformers import pipeline

from benchmarks.timing import cpu_seconds
from hiniku import Passage
from hiniku.batching import length_batches
from hiniku.reading import pad
from hiniku.runners import CALL_TOKENS

CACHE = Path(".cache/peers")
PEER_TOKENS = 256
_BATCH_TOKENS = (256, 1024)

Scoring = Callable[[Sequence[Passage]], object]


def _int8_graphs(name: str) -> list[Path]:
    """The model in int8, as exported and with ONNX Runtime's transformer fusions."""
    folder = CACHE / name
    plain, fused = folder / "plain.int8.onnx", folder / "fused.int8.onnx"
    if not fused.exists():
        main_export(name, folder, task="text-classification", do_validation=False)
        exported = folder / "model.onnx"
        quantize_dynamic(exported, plain, weight_type=QuantType.QInt8)
        optimize_model(str(exported), "bert", opt_level=0).save_model_to_file(str(exported))
        options = {"DefaultTensorType": 1}
        quantize_dynamic(exported, fused, weight_type=QuantType.QInt8, extra_options=options)
        exported.unlink()
    return [plain, fused]


def _onnx_scoring(
    session: onnxruntime.InferenceSession, tokenizer: Tokenizer, batch_tokens: int
) -> Scoring:
    def score(passages: Sequence[Passage]) -> None:
        texts = [(p.chain[-1], p.text) if p.chain else p.text for p in passages]
        sequences = [encoding.ids for encoding in tokenizer.encode_batch_fast(texts)]
        for batch in length_batches(list(map(len, sequences)), batch_tokens, CALL_TOKENS):
            ids, mask = pad([sequences[index] for index in batch])
            session.run(None, {"input_ids": ids, "attention_mask": mask})

    return score


def tuned_onnx(name: str, tuning: Sequence[Passage], token_limit: int) -> tuple[Scoring, Scoring]:
    """The graph and batch size that are fastest on `tuning`: at 256 tokens, and at the limit."""
    options = onnxruntime.SessionOptions()
    options.intra_op_num_threads = 1
    sessions = [onnxruntime.InferenceSession(graph, options) for graph in _int8_graphs(name)]
    whole, cut = (Tokenizer.from_file(str(CACHE / name / "tokenizer.json")) for _ in range(2))
    whole.enable_truncation(PEER_TOKENS)
    cut.enable_truncation(token_limit)
    session, tokens = min(
        ((session, tokens) for session in sessions for tokens in _BATCH_TOKENS),
        key=lambda choice: cpu_seconds(lambda: _onnx_scoring(choice[0], whole, choice[1])(tuning)),
    )
    return _onnx_scoring(session, whole, tokens), _onnx_scoring(session, cut, tokens)


def transformers_pipeline(name: str) -> Scoring:
    """One post at a time, as its documentation advises on a CPU."""
    classify = pipeline("text-classification", name, device="cpu")

    def score(passages: Sequence[Passage]) -> object:
        texts = [
            {"text": p.chain[-1], "text_pair": p.text} if p.chain else p.text for p in passages
        ]
        return [classify(text, truncation=True, max_length=PEER_TOKENS) for text in texts]

    return score


def tfidf_model() -> Pipeline:
    """Words and characters of the post, with logistic regression."""
    words = TfidfVectorizer(
        ngram_range=(1, 2), min_df=2, sublinear_tf=True, token_pattern=r"\w+|\S"
    )
    letters = TfidfVectorizer(analyzer="char_wb", ngram_range=(2, 4), min_df=3, sublinear_tf=True)
    return make_pipeline(make_union(words, letters), LogisticRegression(solver="liblinear"))
