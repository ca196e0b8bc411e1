"""Export any model as a bundle, whole or not at all."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

import msgspec

from hiniku.bundle import Bundle, Precision
from hiniku.bundle_address import is_bundle, open_bundle
from hiniku.bundle_writing import copy_files, new_bundle, seal
from hiniku.errors import HinikuError, needs_extra
from hiniku.scorer import Scorer
from hiniku_export.model_card import CARD_FILE, model_card
from hiniku_export.parity import Parity
from hiniku_training.evaluation import evaluate_rows
from hiniku_training.held_rows import read_files
from hiniku_training.judges import BundleJudge, is_checkpoint
from hiniku_training.metrics_file import METRICS_FILE, write_metrics
from hiniku_training.origin import Origin
from hiniku_training.slices import Evaluation, Figures


class Export(msgspec.Struct, kw_only=True):
    """The content of an exported bundle's `metrics.json`."""

    model: str
    parent: str | None
    data_hash: str
    precision: Precision
    bytes: int
    parity: Parity | None
    """None for a bundle that was only copied."""
    held_out: Figures | None
    """The checkpoint's figures on the rows that its run held out."""
    evaluation: Evaluation | None


class _Run(msgspec.Struct):
    after: Figures | None


def _copy(source: str, folder: Path, precision: Precision | None) -> Bundle:
    bundle = open_bundle(source)
    if precision not in (None, bundle.manifest.precision):
        raise HinikuError(
            f"{bundle.model_id} is already {bundle.manifest.precision}: "
            "export its checkpoint to get another precision"
        )
    copy_files(bundle, folder)
    return Bundle.open(folder)


def _convert(
    source: str, folder: Path, precision: Precision, positive_label: str | None
) -> tuple[Bundle, Parity]:
    path = Path(source)
    if path.exists() and not is_checkpoint(path) and not (path / "config.json").is_file():
        raise HinikuError(
            f"{source} is no finished run, bundle or Hugging Face model: "
            "give the --out folder of `hiniku train`"
        )
    with needs_extra("train", "exporting a trained model"):
        from hiniku_export.conversion import convert
        from hiniku_training.checkpoint import Checkpoint

        if is_checkpoint(path):
            return convert(Checkpoint.load(path), folder, precision)
        from hiniku_export.importing import import_classifier
    return import_classifier(source, folder, precision, positive_label)


def _held_out_figures(source: str) -> Figures | None:
    path = Path(source, METRICS_FILE)
    if is_checkpoint(source) and path.is_file():
        return msgspec.json.decode(path.read_bytes(), type=_Run).after
    return None


def export(
    source: str | PathLike[str],
    out: str | PathLike[str],
    *,
    precision: Precision | None = None,
    single_graph: bool = False,
    evaluate_on: Sequence[str | PathLike[str]] = (),
    positive_label: str | None = None,
    overwrite: bool = False,
) -> Export:
    """Write a bundle from a checkpoint, a Hugging Face classifier, another bundle or "default".

    `precision` defaults to int8. Figures on the `evaluate_on` files go into the model card.
    """
    source = str(source)
    examples = read_files(evaluate_on, "native", None, "utf-8")
    held_out = _held_out_figures(source)
    with new_bundle(Path(out), overwrite) as folder:
        if is_bundle(source):
            bundle, parity = _copy(source, folder, precision), None
        else:
            bundle, parity = _convert(source, folder, precision or "int8", positive_label)
        origin = Origin.load(folder)
        judge = BundleJudge(Scorer(bundle))
        evaluation = evaluate_rows(judge, examples, None) if examples else None
        if parity or evaluation:
            card = model_card(bundle.manifest, origin, evaluation, held_out)
            (folder / CARD_FILE).write_text(card, encoding="utf-8")
            bundle = seal(bundle.manifest, folder)
        if evaluation:
            evaluation.model = bundle.model_id
        result = Export(
            model=bundle.model_id,
            parent=origin.parent,
            data_hash=origin.data_hash,
            precision=bundle.manifest.precision,
            bytes=sum(path.stat().st_size for path in folder.iterdir()),
            parity=parity,
            held_out=held_out,
            evaluation=evaluation,
        )
        write_metrics(result, folder / METRICS_FILE)
        if single_graph:
            from hiniku_export.single_graph import write_single_graph

            write_single_graph(bundle)
    return result
