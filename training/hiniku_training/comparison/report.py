"""A comparison's page: its tables, the tokens that got noise, and the verdicts that changed."""

from collections.abc import Sequence
from pathlib import Path

import numpy as np

from hiniku_training.comparison.design import Method
from hiniku_training.comparison.running import Outcome
from hiniku_training.comparison.summary import NOTE, summarise, summary_table
from hiniku_training.comparison.trials import PickedPost
from hiniku_training.pages import Html, table, tag, write_page

_MOST_CHANGES = 200
_CHARACTERS_SHOWN = 300


def _coloured(post: PickedPost) -> Html:
    pieces = zip((piece.strip() or "␣" for piece in post.pieces), post.picked, strict=True)
    return tag("span", *(Html(f"{tag('mark' if on else 'span', text)} ") for text, on in pieces))


def _picked_tokens(outcome: Outcome) -> list[Html]:
    posts = {name: trials[0].posts for name, trials in outcome.trials.items() if trials[0].posts}
    if not posts:
        return []
    body = [tag("h3", "Picked tokens"), tag("p", "Marked tokens got noise, with the first seed.")]
    for versions in zip(*posts.values(), strict=True):
        rows = [[name, _coloured(post)] for name, post in zip(posts, versions, strict=True)]
        body.append(table(["Method", versions[0].text[:_CHARACTERS_SHOWN]], rows))
    return body


def _changed_verdicts(outcome: Outcome, method: Method) -> Html:
    labels = outcome.labels
    before, after = (outcome.scores(name).mean(0) for name in (method.against, method.name))
    right = (after >= 0.5) == labels
    changed = np.flatnonzero((before >= 0.5) != (after >= 0.5))
    shown = changed[np.argsort(-np.abs(after - before)[changed])][:_MOST_CHANGES]
    rows = [
        [
            "right" if right[row] else "wrong",
            "sarcastic" if labels[row] else "sincere",
            f"{before[row]:.2f}",
            f"{after[row]:.2f}",
            outcome.mix.test[row].passage.text[:_CHARACTERS_SHOWN],
        ]
        for row in shown
    ]
    gained = int(right[changed].sum())
    heading = f"{method.name} against {method.against}: {gained} now right, "
    heading += f"{len(changed) - gained} now wrong"
    heading += f" (the {len(shown)} that moved most)" if len(shown) < len(changed) else ""
    header = ["Now", "Label", "Before", "After", "Post"]
    return tag("details", tag("summary", heading), table(header, rows))


def write_report(path: Path, title: str, outcomes: Sequence[Outcome]) -> None:
    body = [tag("p", NOTE)]
    for outcome in outcomes:
        for summary in summarise(outcome):
            body += [tag("h2", summary.title), table(*summary_table(summary))]
        body += _picked_tokens(outcome)
        if compared := [method for method in outcome.methods if method.against != method.name]:
            body += [tag("h3", "Changed verdicts"), tag("p", "Scores are the mean over seeds.")]
            body += [_changed_verdicts(outcome, method) for method in compared]
    write_page(path, title, *body)
