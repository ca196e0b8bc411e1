"""The `hiniku` command. Each subcommand's module is imported only when it is needed."""

import gc
import os
import sys
from importlib import import_module
from typing import Annotated

import typer

from hiniku.cli.terminal import printable
from hiniku.errors import HinikuError

COMMANDS = {
    "demo": "hiniku_stream.cli",
    "stream": "hiniku_stream.cli",
    "score": "hiniku.cli.score",
    "serve": "hiniku.cli.serve",
    "calibrate": "hiniku.cli.calibrate",
    "train": "hiniku_training.cli.train",
    "evaluate": "hiniku_training.cli.evaluate",
    "compare": "hiniku_training.cli.compare",
    "export": "hiniku_export.cli",
}
"""Each command is the function of that name in its module."""

ERROR_EXIT = 2
"""1 is kept for a finished run with a finding: rejected records, or a worse model."""
_OBJECTS_BETWEEN_COLLECTIONS = 50_000  # at Python's 700, each batch of posts is walked many times


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        typer.echo(version("hiniku"))
        raise typer.Exit


def _root(
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """Calibrated sarcasm scores for English and Japanese posts, in their thread's context."""


def _application(arguments: list[str]) -> typer.Typer:
    application = typer.Typer(add_completion=False, pretty_exceptions_enable=False)
    application.callback()(_root)
    for name in arguments[:1] if arguments[0] in COMMANDS else COMMANDS:
        application.command(name)(getattr(import_module(COMMANDS[name]), name))
    return application


def _fail(message: str) -> int:
    typer.echo(f"hiniku: {printable(message)}", err=True)
    return ERROR_EXIT


def run(arguments: list[str]) -> int:
    """Run one command line and give its exit code."""
    arguments = arguments or ["--help"]
    try:
        code = _application(arguments)(arguments, prog_name="hiniku", standalone_mode=False)
    except typer.TyperException as error:
        command = f"hiniku {arguments[0]}" if arguments[0] in COMMANDS else "hiniku"
        return _fail(f"{error.format_message()} See `{command} --help`.")
    except (KeyboardInterrupt, typer.Abort):
        return 130
    except BrokenPipeError:
        os.dup2(os.open(os.devnull, os.O_WRONLY), sys.stdout.fileno())  # silences the last flush
        return 141
    except (HinikuError, OSError) as error:
        return _fail(str(error))
    except Exception:
        sys.excepthook(*sys.exc_info())
        return ERROR_EXIT
    return code or 0


def main() -> None:
    # Or each of NumPy's idle threads spins for a tenth of a second when it loads.
    os.environ.setdefault("OPENBLAS_THREAD_TIMEOUT", "4")
    gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
    sys.exit(run(sys.argv[1:]))
