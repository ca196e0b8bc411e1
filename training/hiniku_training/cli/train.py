"""`hiniku train`."""

import os
import shlex
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer

from hiniku.chain_budget import ChainBudget
from hiniku.cli.input_options import EncodingOption, FieldOption, ShapeOption, field_mapping
from hiniku.errors import HinikuError, needs_extra
from hiniku_training.cli.tables import print_figures
from hiniku_training.recipe import read_recipe
from hiniku_training.settings import (
    Architecture,
    Augment,
    Context,
    Noise,
    Pick,
    Settings,
    settings_from,
)

if TYPE_CHECKING:
    from hiniku_training.run import Training

_DEFAULTS = Settings(data=[])
_NOT_SETTINGS = ("out", "recipe", "data_dir", "field", "set_")
_INHERITED = "a Hiniku base's own, else"

DataDirOption = Annotated[Path | None, typer.Option(help="The folder that a recipe calls {data}.")]
SetOption = Annotated[
    list[str] | None,
    typer.Option("--set", metavar="NAME=VALUE", help="Any other setting, such as layers=4."),
]


def _augmentation(text: str) -> Any:
    return typer.Option(help=text, rich_help_panel="Augmentation")


def assignments(pairs: list[str] | None) -> dict[str, str]:
    values = {}
    for pair in pairs or ():
        name, equals, value = pair.partition("=")
        if not equals:
            raise HinikuError(f"--set {pair} has no value: write NAME=VALUE, such as layers=4")
        values[name.replace("-", "_")] = value
    return values


def _given(command: typer.Context) -> dict[str, Any]:
    """The settings that the user typed, which win over a recipe's."""
    return {
        name: value
        for name, value in command.params.items()
        if name not in _NOT_SETTINGS
        and (source := command.get_parameter_source(name))
        and source.name != "DEFAULT"
        and value not in (None, (), [])
    }


def _print_summary(training: "Training", out: Path, base: str) -> None:
    from hiniku_training.run import TEST_FILE

    rows = ", ".join(f"{count:,} {split}" for split, count in training.rows.items() if count)
    columns = {"before": training.before, "after": training.after}
    print_figures(
        f"{training.model} on its {training.measured_on} rows ({rows})",
        {name: figures for name, figures in columns.items() if figures},
    )
    if training.picked_share is not None:
        typer.echo(f"Augmentation put noise on {training.picked_share:.1%} of the posts' tokens.")
    run, bundle, test = (shlex.quote(f"{out}{end}") for end in ("", "-bundle", f"/{TEST_FILE}"))
    typer.echo(f"Next: hiniku export {run} --out {bundle}")
    if training.rows["test"]:
        rival = shlex.quote(base if training.parent else "default")
        typer.echo(f"Then: hiniku evaluate {test} --model {bundle} --against {rival}")


def train(
    command: typer.Context,
    out: Annotated[Path, typer.Option(help="The run's folder. A stopped run resumes from it.")],
    data: Annotated[
        list[Path] | None, typer.Argument(help="Labelled files: CSV, Excel, Parquet, JSON Lines.")
    ] = None,
    base: Annotated[
        str, typer.Option(help="A Hiniku model, or a BERT-like model's name or folder.")
    ] = _DEFAULTS.base,
    architecture: Annotated[
        Architecture | None, typer.Option(help="The method.", show_default=f"{_INHERITED} flow")
    ] = None,
    context: Annotated[
        Context | None,
        typer.Option(help="Whether to read the thread.", show_default=f"{_INHERITED} full"),
    ] = None,
    chain_budget: Annotated[
        ChainBudget | None,
        typer.Option(
            help="Which tokens of each ancestor cnn, sbert and mtdnn read.",
            show_default=f"{_INHERITED} start",
        ),
    ] = None,
    author_vectors: Annotated[
        bool | None,
        typer.Option(
            help="Build author and community vectors from the training texts.",
            show_default=f"{_INHERITED} none",
        ),
    ] = None,
    augment: Annotated[
        Augment, _augmentation("Noise on unattended, all or random tokens; or generated posts.")
    ] = _DEFAULTS.augment,
    attention_layers: Annotated[
        str, _augmentation("Whose attention picks the tokens: top, 9, 4-8 or 7,9,12.")
    ] = _DEFAULTS.attention_layers,
    pick: Annotated[
        Pick, _augmentation("The least attended 30%, or the paper's mean − deviation and below.")
    ] = _DEFAULTS.pick,
    noise: Annotated[
        Noise, _augmentation("What the noise is added to; the paper's letter is probabilities.")
    ] = _DEFAULTS.noise,
    language_model: Annotated[
        str | None, _augmentation("A masked language model, for a base that has no such head.")
    ] = None,
    generated: Annotated[
        Path | None, _augmentation("A file of model-written sarcastic posts.")
    ] = None,
    dev: Annotated[
        list[Path] | None, typer.Option(help="Dev rows to use instead of holding some out.")
    ] = None,
    teacher: Annotated[
        str | None, typer.Option(help="A model that labels the rows, unlabelled ones too.")
    ] = None,
    epochs: Annotated[
        float | None, typer.Option(help="Passes over the data.", show_default="by its size")
    ] = None,
    batch_size: Annotated[int, typer.Option(help="Rows in a step.")] = _DEFAULTS.batch_size,
    learning_rate: Annotated[
        float, typer.Option(help="For the pretrained weights.")
    ] = _DEFAULTS.learning_rate,
    seed: Annotated[int, typer.Option(help="The same seed gives the same model.")] = _DEFAULTS.seed,
    name: Annotated[str, typer.Option(help="The model's name in its scores.")] = _DEFAULTS.name,
    report_to: Annotated[
        list[str] | None, typer.Option(help="A tracker for the Trainer, such as mlflow.")
    ] = None,
    recipe: Annotated[Path | None, typer.Option(help="A TOML file of settings.")] = None,
    data_dir: DataDirOption = None,
    set_: SetOption = None,
    shape: ShapeOption = "native",
    field: FieldOption = None,
    encoding: EncodingOption = "utf-8",
) -> None:
    """Train a model. With no other option, fine-tune the shipped one on your labels."""
    values = read_recipe(recipe, data_dir, out) if recipe else {}
    values |= (
        _given(command) | assignments(set_) | ({"fields": field_mapping(field)} if field else {})
    )
    if "data" not in values:
        raise HinikuError("there is nothing to train on: give a labelled file, or a --recipe")
    settings = settings_from(values)
    with needs_extra("train", "training"):
        from hiniku_training.run import run_training
    training = run_training(settings, out)
    if os.environ.get("RANK", "0") == "0":  # under torchrun, one process speaks
        _print_summary(training, out, settings.base)
