import json

import numpy as np
import onnx
import onnxruntime
import pytest
import torch
from onnx import numpy_helper

from hiniku import HinikuError, Passage, Scorer
from hiniku.bundle import DEFAULT_BUNDLE, Bundle
from hiniku.reading import pad
from hiniku_export import conversion, export, probes
from hiniku_export.quantisation import PRODUCT_WEIGHT_LIMIT
from hiniku_export.single_graph import LANGUAGE_CODES, SINGLE_FILE
from hiniku_training.judges import load_judge
from hiniku_training.recovery import recover
from tests.commands import CORPORA, assert_refused, hiniku

PASSAGES = [*probes.WORKED, *probes.OTHERS, Passage("Lovely.", ["It rains", "Still"], "Picnic")]


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    folder = tmp_path_factory.mktemp("checkpoint")
    recover(Bundle.open(DEFAULT_BUNDLE)).save(folder)
    return folder


def test_weights_recovered_from_the_bundle_give_its_scores(checkpoint):
    recovered, shipped = (load_judge(model)(PASSAGES).scores for model in (checkpoint, None))
    assert np.abs(recovered - shipped).mean() < 0.02


def test_fp32_agrees_with_torch(checkpoint, tmp_path):
    result = export(checkpoint, tmp_path / "out", precision="fp32")
    exported, trained = (load_judge(m)(PASSAGES).scores for m in (tmp_path / "out", checkpoint))
    assert exported == pytest.approx(trained, abs=0.001)
    assert json.loads((tmp_path / "out/metrics.json").read_text())["model"] == result.model


def test_int8_is_static_cannot_saturate_and_has_a_card(checkpoint, tmp_path):
    result = export(checkpoint, tmp_path / "out", evaluate_on=[CORPORA / "ja.dev.jsonl"])
    for folder in (tmp_path / "out", DEFAULT_BUNDLE):
        graph = onnx.load(folder / "encoder.onnx").graph
        weights = {weight.name: numpy_helper.to_array(weight) for weight in graph.initializer}
        inputs = [node.input[0] for node in graph.node if node.op_type == "DequantizeLinear"]
        largest = [int(np.abs(weights[name]).max()) for name in inputs if name in weights]
        assert largest
        assert 2 * 255 * max(largest) < 2**15
        assert not any(node.op_type.startswith("Dynamic") for node in graph.node)
    card = (tmp_path / "out/MODEL_CARD.md").read_text()
    assert str(result.evaluation.slices[0].figures["auc"]) in card
    assert "never grounds for removal" in card
    assert Scorer.load(tmp_path / "out").model_id == result.model


def test_int8_keeps_a_change_of_less_than_half_a_level(tmp_path):
    tuned = recover(Bundle.open(DEFAULT_BUNDLE))
    name = "encoder.transformer.encoder.layer.0.output.dense.weight"
    weight = tuned.model.get_parameter(name).data
    before, level = weight.clone(), weight.abs().amax(1, keepdim=True) / PRODUCT_WEIGHT_LIMIT
    weight += 0.1 * level
    tuned.save(tmp_path / "run")
    export(tmp_path / "run", tmp_path / "out")
    after = recover(Bundle.open(tmp_path / "out")).model.get_parameter(name).data
    assert ((after - before) / level).mean().item() == pytest.approx(0.1, abs=0.01)


def integer_products(folder):
    return sum(node.op_type == "Gemm" for node in onnx.load(folder / "encoder.onnx").graph.node)


@pytest.mark.parametrize(("channels", "in_floats"), [(1, False), (50, True)])
def test_a_few_outliers_leave_a_layer_in_int8_and_many_do_not(tmp_path, channels, in_floats):
    wild = recover(Bundle.open(DEFAULT_BUNDLE))
    layer = wild.model.get_submodule("encoder.transformer.encoder.layer.1")
    layer.intermediate.dense.bias.data[:channels] = 5000
    layer.output.dense.weight.data[:, :channels] = 0
    wild.save(tmp_path / "run")
    assert export(tmp_path / "run", tmp_path / "out").parity.mean_gap < 0.02
    assert integer_products(DEFAULT_BUNDLE) == 3 * 6 + 2 * 4  # all but the summary's key and value
    assert (integer_products(tmp_path / "out") < integer_products(DEFAULT_BUNDLE)) == in_floats


def test_outliers_are_cut_off_only_where_that_changes_nothing(tmp_path):
    def float_products(folder):
        return sum(node.op_type == "Clip" for node in onnx.load(folder / "encoder.onnx").graph.node)

    needed = recover(Bundle.open(DEFAULT_BUNDLE))
    layer = needed.model.get_submodule("encoder.transformer.encoder.layer.1")
    layer.intermediate.dense.bias.data[0] = 500
    layer.output.dense.bias.data -= 500 * layer.output.dense.weight.data[:, 0]
    needed.save(tmp_path / "run")
    assert export(tmp_path / "run", tmp_path / "out").parity.mean_gap < 0.02
    assert float_products(tmp_path / "out") > 0 == float_products(DEFAULT_BUNDLE)


def test_a_graph_that_disagrees_with_torch_fails_the_export(checkpoint, tmp_path, monkeypatch):
    trace = conversion.trace

    def trace_then_drift(model, rows):
        graphs = trace(model, rows)
        with torch.no_grad():
            model.output[1].bias += 0.05
        return graphs

    monkeypatch.setattr(conversion, "trace", trace_then_drift)
    with pytest.raises(HinikuError, match="differs from torch"):
        export(checkpoint, tmp_path / "out", precision="fp32")
    assert list(tmp_path.iterdir()) == []


def test_the_default_model_exports_as_one_graph_without_torch(scorer, tmp_path):
    out = tmp_path / "edge"
    finished = hiniku("export", "default", "--out", out, "--single-graph", without="torch")
    assert finished.returncode == 0, finished.stderr
    assert Scorer.load(out).model_id == scorer.model_id
    onnx.checker.check_model(out / SINGLE_FILE, full_check=True)
    session = onnxruntime.InferenceSession(out / SINGLE_FILE)
    for passage, result in zip(PASSAGES, scorer.score_many(PASSAGES), strict=True):
        ((row, _),) = scorer.reader.rows([scorer.reader.prepare(passage)])
        ids, mask = pad(list(row.values()))
        feed = {
            "text_ids": ids,
            "text_mask": mask,
            "language": [LANGUAGE_CODES.index(result.language)],
        }
        (score,), (sarcastic,) = session.run(["score", "sarcastic"], feed)
        assert (score, sarcastic) == (pytest.approx(result.score, abs=0.002), result.sarcastic)


def test_a_bundle_is_replaced_only_when_asked(bundle_copy):
    assert_refused(hiniku("export", "default", "--out", bundle_copy), "--overwrite")
    assert not (bundle_copy / "metrics.json").exists()
    assert hiniku("export", "default", "--out", bundle_copy, "--overwrite").returncode == 0
    assert (bundle_copy / "metrics.json").exists()


def test_a_folder_that_is_no_model_is_refused(tmp_path):
    with pytest.raises(HinikuError, match="no finished run"):
        export(tmp_path, tmp_path / "out")
