"""Write a bundle so that no reader ever sees half of one."""

import shutil
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from hiniku.bundle import MANIFEST_FILE, Bundle, Manifest, checksum
from hiniku.errors import HinikuError


def check_destination(out: Path, overwrite: bool) -> None:
    """Refuse to replace anything but an empty folder or, when asked, a bundle."""
    if not out.exists() or (out.is_dir() and not any(out.iterdir())):
        return
    if not (out / MANIFEST_FILE).is_file():
        raise HinikuError(f"{out} exists and is no bundle: choose another --out")
    if not overwrite:
        raise HinikuError(f"{out} already holds a bundle: choose another --out, or add --overwrite")


@contextmanager
def new_bundle(out: Path, overwrite: bool = False) -> Iterator[Path]:
    """A temporary folder beside `out`, renamed to it if the block ends well."""
    check_destination(out, overwrite)
    out = out.resolve()
    out.parent.mkdir(parents=True, exist_ok=True)
    with tempfile.TemporaryDirectory(prefix=f".{out.name}-", dir=out.parent) as workspace:
        staged = Path(workspace, "new")
        staged.mkdir()
        yield staged
        check_destination(out, overwrite)
        if out.exists():
            out.rename(Path(workspace, "old"))
        staged.rename(out)


def copy_files(bundle: Bundle, folder: Path) -> None:
    """Copy the manifest and the files that it lists."""
    for name in (MANIFEST_FILE, *bundle.manifest.checksums):
        shutil.copyfile(bundle.folder / name, folder / name)


def seal(manifest: Manifest, folder: Path) -> Bundle:
    """Write the manifest with the checksums of the files that are now in the folder."""
    files = sorted(path for path in folder.iterdir() if path.name != MANIFEST_FILE)
    manifest.checksums = {path.name: checksum(path) for path in files}
    manifest.save(folder)
    return Bundle.open(folder)
