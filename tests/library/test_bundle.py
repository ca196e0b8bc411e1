import json

import fsspec
import onnx
import pytest

from hiniku import Scorer
from hiniku.bundle import DEFAULT_BUNDLE, MANIFEST_FILE, Bundle
from hiniku.bundle_writing import new_bundle
from hiniku.errors import BundleError, HinikuError
from tests.commands import assert_refused, hiniku

FILES = sorted(path.name for path in DEFAULT_BUNDLE.iterdir())


def edit_manifest(folder, change):
    manifest = json.loads((folder / MANIFEST_FILE).read_text())
    change(manifest)
    (folder / MANIFEST_FILE).write_text(json.dumps(manifest))


def test_the_default_model_is_small_and_uses_standard_operators():
    assert sum(path.stat().st_size for path in DEFAULT_BUNDLE.iterdir()) <= 25_000_000
    graphs = [onnx.load(path) for path in DEFAULT_BUNDLE.glob("*.onnx")]
    assert {node.domain for graph in graphs for node in graph.graph.node} == {""}


@pytest.mark.parametrize("name", FILES)
def test_a_missing_or_half_copied_file_is_named(bundle_copy, name):
    path = bundle_copy / name
    path.write_bytes(path.read_bytes()[: path.stat().st_size // 2])
    with pytest.raises(BundleError, match=name):
        Scorer.load(bundle_copy)
    path.unlink()
    with pytest.raises(BundleError, match=name):
        Scorer.load(bundle_copy)


@pytest.mark.parametrize(
    ("change", "cause"),
    [
        (lambda m: m.update(format_version=2), "upgrade Hiniku"),
        (lambda m: m["cleaning"].update(version=2), "upgrade Hiniku"),
        (lambda m: m.pop("positive_class"), "positive_class"),
        (lambda m: m["checksums"].update({"../outside": "0"}), "damaged"),
        (lambda m: m["reading"]["pieces"].update(file="/etc/hostname"), "damaged"),
        (lambda m: m["calibration"].pop("en"), "damaged"),
        (lambda m: m["examples"][0]["inputs"]["text0"].append(5), "token ids"),
        (lambda m: m["examples"][0].update(logit=-m["examples"][0]["logit"] - 3), "stored score"),
    ],
)
def test_a_manifest_that_cannot_be_trusted_is_refused(bundle_copy, change, cause):
    edit_manifest(bundle_copy, change)
    with pytest.raises(BundleError, match=cause):
        Scorer.load(bundle_copy)


def test_the_model_id_follows_the_content(bundle_copy, scorer):
    assert Bundle.open(bundle_copy).model_id == scorer.model_id
    edit_manifest(bundle_copy, lambda m: m["calibration"]["en"].update(high_precision=0.99))
    assert Bundle.open(bundle_copy).model_id != scorer.model_id


def test_a_remote_address_gives_the_same_model(scorer):
    fsspec.filesystem("memory").put(str(DEFAULT_BUNDLE), "/models/v1", recursive=True)
    assert Scorer.load("memory://models/v1").model_id == scorer.model_id
    with pytest.raises(BundleError, match="cannot fetch the model at memory://models/v2"):
        Scorer.load("memory://models/v2")


def test_a_failed_write_leaves_the_old_bundle_and_no_litter(bundle_copy):
    def write_half():
        with new_bundle(bundle_copy, overwrite=True) as folder:
            (folder / "encoder.onnx").write_bytes(b"half")
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        write_half()
    assert Bundle.open(bundle_copy).model_id == Bundle.open(DEFAULT_BUNDLE).model_id
    assert list(bundle_copy.parent.iterdir()) == [bundle_copy]


def test_a_folder_of_other_files_is_never_replaced(tmp_path):
    (tmp_path / "notes.txt").write_text("mine")
    with pytest.raises(HinikuError, match="no bundle"), new_bundle(tmp_path, overwrite=True):
        pass
    assert (tmp_path / "notes.txt").read_text() == "mine"


def test_the_command_line_gives_one_line_for_a_damaged_bundle(bundle_copy):
    (bundle_copy / "head.onnx").write_bytes(b"")
    assert_refused(hiniku("score", "--text", "a", "--model", bundle_copy), "head.onnx", "again")
