"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ladle.errors import FileError, LadleError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch file that takes the place of ``path`` only if the block ends well."""
    given = Path(path)
    if given.is_dir():
        raise LadleError(f"Cannot write {path}: it is a folder. Name a file.")
    target = given.resolve()
    scratch = target.with_name(f".ladle-{secrets.token_hex(6)}.part")
    with writing(path):
        if given.exists() and not given.is_file():  # a pipe or a device must not be replaced
            yield given
            return
        try:
            scratch.touch(exist_ok=False)
            if target.exists():
                shutil.copymode(target, scratch)
            yield scratch
            with scratch.open("rb+") as written:
                os.fsync(written.fileno())
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)


@contextmanager
def writing(name: object) -> Iterator[None]:
    """Blame the output for what the system refuses."""
    try:
        yield
    except BrokenPipeError:
        raise
    except OSError as error:
        reason = os.strerror(error.errno) if error.errno else error
        raise FileError(f"Cannot write {name}: {reason}.") from error


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")
