"""Put measured tables into the docs, between their markers."""

from pathlib import Path

from hiniku_export.model_card import markdown
from hiniku_training.slices import Table

DOCS = Path(__file__).parent.parent / "docs"


def publish(page: str, name: str, table: Table) -> None:
    """Replace what stands between `<!-- name -->` and the next `<!-- end -->`, and print it."""
    path, marker = DOCS / page, f"<!-- {name} -->\n"
    before, rest = path.read_text(encoding="utf-8").split(marker)
    after = rest[rest.index("<!-- end -->") :]
    rendered = markdown(table, str)
    path.write_text(f"{before}{marker}{rendered}\n{after}", encoding="utf-8")
    print(f"\n{name}\n{rendered}", flush=True)
