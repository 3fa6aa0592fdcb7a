"""Writing a file whole or not at all."""

import os
import secrets
import shutil
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path

from ladle.errors import LadleError


@contextmanager
def replacing(path: str | os.PathLike[str]) -> Iterator[Path]:
    """Yield a scratch file that takes the place of ``path`` only if the block ends well."""
    given = Path(path)
    if given.is_dir():
        raise LadleError(f"Cannot write {path}: it is a folder. Name a file.")
    if given.exists() and not given.is_file():  # a pipe or a device must not be replaced
        yield given
        return
    target = given.resolve()
    scratch = target.with_name(f".ladle-{secrets.token_hex(6)}.part")
    try:
        scratch.touch(exist_ok=False)
    except OSError as error:
        raise LadleError(f"Cannot write {path}: {error.strerror}.") from error
    try:
        if target.exists():
            shutil.copymode(target, scratch)
        yield scratch
        with scratch.open("rb+") as written:
            os.fsync(written.fileno())
        scratch.replace(target)
    finally:
        scratch.unlink(missing_ok=True)


def write_text(path: str | os.PathLike[str], text: str) -> None:
    with replacing(path) as scratch:
        scratch.write_text(text, encoding="utf-8", newline="")
