"""ROC, precision-recall and calibration curves, as inline SVG."""

from collections.abc import Mapping

import numpy as np

from hiniku_training.measures import Flags, Floats, Ranking
from hiniku_training.pages import Html, tag

_SIDE, _LEFT, _TOP = 260, 48, 10
_MOST_POINTS = 300
_COLOURS = ("#c2410c", "#2563eb")
_GRID = "#d8dde5"

Line = tuple[Floats, Floats]


def _polyline(line: Line, colour: str, width: int) -> Html:
    chosen = np.unique(np.linspace(0, len(line[0]) - 1, _MOST_POINTS).astype(int))
    across, down = _LEFT + line[0][chosen] * _SIDE, _TOP + (1 - line[1][chosen]) * _SIDE
    points = " ".join(f"{x:.1f},{y:.1f}" for x, y in zip(across, down, strict=True))
    return tag("polyline", points=points, fill="none", stroke=colour, stroke_width=width)


def _chart(title: str, across: str, up: str, lines: Mapping[str, Line]) -> Html:
    bottom, ends = _TOP + _SIDE, np.array([0.0, 1.0])
    parts = [
        tag("text", across, x=_LEFT + _SIDE / 2, y=bottom + 34, text_anchor="middle"),
        tag("text", up, transform=f"translate(12 {bottom / 2}) rotate(-90)", text_anchor="middle"),
    ]
    for tick in (0, 0.25, 0.5, 0.75, 1):
        level = np.full(2, float(tick))
        parts += [
            _polyline((ends, level), _GRID, 1),
            _polyline((level, ends), _GRID, 1),
            tag("text", f"{tick:g}", x=_LEFT + tick * _SIDE, y=bottom + 16, text_anchor="middle"),
            tag("text", f"{tick:g}", x=_LEFT - 6, y=bottom + 4 - tick * _SIDE, text_anchor="end"),
        ]
    for row, ((name, line), colour) in enumerate(zip(lines.items(), _COLOURS, strict=False)):
        place = {"x": _LEFT + _SIDE - 6, "y": bottom - 26 + 16 * row, "text_anchor": "end"}
        parts += [_polyline(line, colour, 2), tag("text", name, style=f"fill:{colour}", **place)]
    size = {"width": _LEFT + _SIDE + 10, "height": bottom + 40}
    drawing = tag("svg", *parts, role="img", aria_label=title, **size)
    return tag("figure", tag("figcaption", title), drawing)


def curves(labels: Flags, scores: Mapping[str, Floats]) -> Html:
    """Three charts, with a line for each of one or two sets of scores."""
    roc, precision, calibration = {}, {}, {}
    once = np.ones((1, len(labels)))
    for name, values in scores.items():
        ranking = Ranking(labels, values)
        (hits,), (alarms,) = ranking.curve(once)
        roc[name] = alarms / alarms[-1], hits / hits[-1]
        precision[name] = hits[1:] / hits[-1], hits[1:] / (hits + alarms)[1:]
        rows, expected, observed = ranking.reliability(once)
        filled = rows > 0
        calibration[name] = expected[filled] / rows[filled], observed[filled] / rows[filled]
    return tag(
        "div",
        _chart("ROC", "False alarms", "Recall", roc),
        _chart("Precision and recall", "Recall", "Precision", precision),
        _chart("Calibration", "Score", "Share sarcastic, classes balanced", calibration),
    )
