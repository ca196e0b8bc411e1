"""Which row of a table is its header, and which column is which field."""

import re
import unicodedata
from collections.abc import Iterable, Sequence
from statistics import median_low

from hiniku.errors import HinikuError
from hiniku.shapes import Parser
from hiniku.shapes.native import FIELDS

HEADER_SEARCH_ROWS = 50
_NAMES_SHOWN = 12
_PLATFORM_COLUMNS = ("body", "selftext", "link_id", "subreddit", "created_utc", "author_id")


def _key(name: str) -> str:
    """`Parent ID`, `parentId` and `parent_id` are one name."""
    return re.sub(r"[\s_\ufeff-]", "", unicodedata.normalize("NFKC", name).casefold())


class Columns:
    """The column names that a parser reads."""

    def __init__(self, parser: Parser) -> None:
        platform = () if parser.shape == "native" else _PLATFORM_COLUMNS
        names = (*FIELDS, *platform, *parser.keep.values(), *parser.fields.values())
        self._known = {_key(name): name for name in names}
        self._mapped = parser.fields
        own_text = parser.fields.get("text")
        self._texts = [own_text] if own_text else ["text", *platform[:2]]

    def likeness(self, row: Iterable[str]) -> int:
        """How many known names the row holds; 0 without the text's."""
        names = {self._known.get(_key(cell)) for cell in row} - {None}
        return len(names) if names.intersection(self._texts) else 0

    def find_header(self, rows: Sequence[Sequence[str]]) -> tuple[int, int]:
        """The best likeness among the rows, and the first row that has it."""
        likenesses = [self.likeness(row) for row in rows] or [0]
        return max(likenesses), likenesses.index(max(likenesses))

    def no_header(self, place: str, rows: Iterable[Sequence[str]]) -> HinikuError:
        filled = [cells for row in rows if (cells := [cell for cell in row if cell.strip()])]
        if not filled:
            return HinikuError(f"{place} is empty: check the file, or export it again")
        usual_width = median_low(map(len, filled))
        header = next(cells for cells in filled if len(cells) >= usual_width)
        return HinikuError(
            f"{place} has no column `{self._texts[0]}`, only {_listed(header)}: "
            "name the column of posts with --field text=NAME"
        )

    def names(self, place: str, header: Sequence[str]) -> list[str]:
        """A name for each column: the parser's spelling where it knows one."""
        names: dict[str, None] = {}
        for position, cell in enumerate(header, 1):
            known = self._known.get(_key(cell))
            if known in names:
                raise HinikuError(f"{place} has two columns called `{known}`: rename one")
            name = known or cell.strip()
            names[name if name and name not in names else f"{name or 'column'} {position}"] = None
        for field, path in self._mapped.items():
            if path not in names and path.partition(".")[0] not in names:
                raise HinikuError(
                    f"{place} has no column `{path}`, only {_listed(header)}: fix --field {field}"
                )
        return list(names)


def _listed(cells: Sequence[str]) -> str:
    shown = ", ".join(f"`{cell.strip()[:40]}`" for cell in cells[:_NAMES_SHOWN])
    return shown + (", …" if len(cells) > _NAMES_SHOWN else "")
