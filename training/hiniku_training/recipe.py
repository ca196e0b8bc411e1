"""Recipes: TOML files of training settings, with placeholders for folders."""

import tomllib
from pathlib import Path
from typing import Any

from hiniku.errors import HinikuError


def _fill(value: Any, folders: dict[str, Path | None]) -> Any:
    if isinstance(value, dict):
        return {key: _fill(item, folders) for key, item in value.items()}
    if isinstance(value, list):
        return [_fill(item, folders) for item in value]
    for name, folder in folders.items():
        if isinstance(value, str) and value.startswith(f"{{{name}}}"):
            if folder is None:
                raise HinikuError(f"the recipe reads {value}: give the folder with --data-dir")
            return value.replace(f"{{{name}}}", str(folder), 1)
    return value


def read_recipe(path: Path, data: Path | None, out: Path) -> dict[str, Any]:
    """Its values. A path may start with {data}, {recipes} or {runs}: the data folder, the
    recipe's own folder, or the folder that holds `out`."""
    try:
        values = tomllib.loads(path.read_text(encoding="utf-8-sig"))
    except (tomllib.TOMLDecodeError, UnicodeDecodeError) as error:
        raise HinikuError(f"the recipe {path} is not valid TOML: {error}") from error
    return dict(_fill(values, {"data": data, "recipes": path.parent, "runs": out.parent}))
