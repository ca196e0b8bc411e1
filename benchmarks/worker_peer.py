"""The plain agent's model: a cross-encoder of the default model's size, in int8 through optimum.

Its speed does not depend on its weights, so it runs untrained.
"""

from pathlib import Path

from optimum.onnxruntime import ORTModelForSequenceClassification, ORTQuantizer
from optimum.onnxruntime.configuration import AutoQuantizationConfig
from transformers import AutoConfig, AutoModelForSequenceClassification, PreTrainedTokenizerFast

from hiniku import Scorer


def build_peer_model(folder: Path) -> Path:
    bundle = Scorer.load(threads=1).bundle
    pieces = bundle.manifest.reading.pieces
    assert pieces and bundle.manifest.training
    config = AutoConfig.for_model(**bundle.manifest.training["encoder"])
    AutoModelForSequenceClassification.from_config(config).save_pretrained(folder / "torch")
    model = ORTModelForSequenceClassification.from_pretrained(folder / "torch", export=True)
    int8 = AutoQuantizationConfig.avx512_vnni(is_static=False, per_channel=False)
    ORTQuantizer.from_pretrained(model).quantize(int8, folder)
    tokenizer = PreTrainedTokenizerFast(tokenizer_file=str(bundle.folder / pieces.file))
    tokenizer.pad_token = tokenizer.convert_ids_to_tokens(config.pad_token_id or 0)
    tokenizer.save_pretrained(folder)
    return folder
