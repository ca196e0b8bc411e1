"""Accuracy against speed, as one picture for the docs."""

from collections.abc import Mapping

from matplotlib.figure import Figure

from benchmarks.pages import DOCS


def draw(points: Mapping[str, tuple[float, float]]) -> None:
    """Each contender at (posts per CPU-second, AUC). The first is ours."""
    figure = Figure(figsize=(7, 3.8), layout="constrained")
    axes = figure.subplots()
    for position, (name, point) in enumerate(points.items()):
        axes.scatter(*point, s=70, color="#64748b" if position else "#c2410c", zorder=2)
        axes.annotate(name, point, xytext=(0, 9), textcoords="offset points", ha="center")
    axes.set(xscale="log", xlabel="Posts per CPU-second, Reddit threads", ylabel="AUC, SARC test")
    axes.margins(0.2, 0.3)
    axes.grid(color="#e2e8f0")
    axes.spines[["top", "right"]].set_visible(False)
    figure.savefig(DOCS / "images/accuracy-and-speed.png", dpi=110)
