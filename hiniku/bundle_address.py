"""Find the bundle that `--model` names: the default, a folder, or a remote address."""

import atexit
import shutil
import tempfile
from os import PathLike
from pathlib import Path

from hiniku.bundle import DEFAULT_BUNDLE, MANIFEST_FILE, Bundle
from hiniku.errors import BundleError, needs_extra

ModelAddress = str | PathLike[str] | None


def is_bundle(address: str) -> bool:
    return address == "default" or "://" in address or Path(address, MANIFEST_FILE).is_file()


def open_bundle(address: ModelAddress) -> Bundle:
    """None and "default" mean the shipped model; `hf://` and `s3://` addresses are downloaded."""
    if address is None or address == "default":
        return Bundle.open(DEFAULT_BUNDLE)
    if isinstance(address, str) and "://" in address:
        return Bundle.open(_download(address))
    return Bundle.open(Path(address))


def _download(address: str) -> Path:
    with needs_extra("remote", "a remote model address"):
        import fsspec

    folder = Path(tempfile.mkdtemp(prefix="hiniku-model-"))
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    try:
        files, path = fsspec.url_to_fs(address)
        for entry in files.ls(path, detail=True):
            if entry["type"] == "file":
                files.get_file(entry["name"], str(folder / Path(entry["name"]).name))
    except Exception as error:  # each file system raises its own kinds
        raise BundleError(
            f"cannot fetch the model at {address} ({type(error).__name__}: {error}): "
            "check the address and your credentials"
        ) from error
    return folder
