"""Self-contained HTML pages, in which every string stays text unless it is `Html`."""

from collections.abc import Iterable, Sequence
from html import escape
from pathlib import Path

_STYLE = """
body { font: 15px/1.5 system-ui, sans-serif; color: #1c2430; max-width: 70rem;
  margin: 2rem auto; padding: 0 1rem }
table { border-collapse: collapse; margin: 1rem 0; font-variant-numeric: tabular-nums }
th, td { padding: .3rem .7rem; border-bottom: 1px solid #d8dde5; text-align: left;
  vertical-align: top; overflow-wrap: break-word; max-width: 28rem }
figure { display: inline-block; margin: 0 1.5rem 1rem 0 }
figcaption { font-weight: 600 }
svg text { font-size: 12px; fill: #4a5568 }
"""


class Html(str):
    """Markup that is already safe."""


def tag(name: str, *content: str, **attributes: object) -> Html:
    """An element. In attribute names `_` stands for `-`, and a trailing one is dropped."""
    listed = "".join(
        f' {key.rstrip("_").replace("_", "-")}="{escape(str(value))}"'
        for key, value in attributes.items()
    )
    inner = "".join(part if isinstance(part, Html) else escape(part) for part in content)
    return Html(f"<{name}{listed}>{inner}</{name}>")


def table(header: Sequence[str], rows: Iterable[Sequence[str]]) -> Html:
    head = tag("tr", *(tag("th", cell) for cell in header))
    return tag("table", head, *(tag("tr", *(tag("td", cell) for cell in row)) for row in rows))


def write_page(path: Path, title: str, *body: str) -> None:
    """The page may load and run nothing."""
    head = Html(
        '<meta charset="utf-8"><meta name="viewport" content="width=device-width">'
        '<meta http-equiv="Content-Security-Policy" '
        "content=\"default-src 'none'; style-src 'unsafe-inline'\">"
    )
    page = tag(
        "html",
        tag("head", head, tag("title", title), tag("style", Html(_STYLE))),
        tag("body", tag("h1", title), *body),
        lang="en",
    )
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(f"<!doctype html>\n{page}\n", encoding="utf-8", errors="replace")
