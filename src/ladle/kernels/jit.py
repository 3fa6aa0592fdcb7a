"""How every kernel is compiled: serial, without the GIL, and cached on disk."""

import functools
import hashlib
import pickle
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar, cast

import numba
from numba.core import event
from numba.extending import overload

from ladle.progress import announce

F = TypeVar("F", bound=Callable[..., Any])

_SOURCES = b"".join(path.read_bytes() for path in sorted(Path(__file__).parent.glob("*.py")))
_DIGEST = hashlib.sha256(_SOURCES).hexdigest()[:8]


def kernel(function: F) -> F:
    return _compiled(function)


def inner_kernel(function: F) -> F:
    """A short kernel that allocates no array, compiled without reference counting.

    ``_nrt`` is private to Numba. With reference counting, the beam search on a wide table takes over twice as long.
    """
    return _compiled(function, _nrt=False)


def inline_kernel(function: F) -> F:
    """An ``inner_kernel`` that is inlined into the kernels that call it."""
    return _compiled(function, _nrt=False, forceinline=True)


def _compiled(function: F, **options: Any) -> F:
    """A wrapper for calls from Python. Another kernel that calls the wrapper is compiled with ``function`` itself."""
    options |= {"nogil": True, "error_model": "numpy"}
    name = function.__qualname__
    # Numba's cache misses changes outside a kernel's own file. Its key includes this name, so the digest renews it.
    function.__qualname__ += f"_{_DIGEST}"
    try:
        dispatcher = numba.njit(cache=True, **options)(function)
    except RuntimeError:  # no cache folder is writable, so every process compiles
        dispatcher = numba.njit(**options)(function)

    @functools.wraps(function)
    def call(*arguments: Any) -> Any:
        nonlocal dispatcher
        try:
            return dispatcher(*arguments)
        except SystemError as error:
            raise _interrupt_behind(error) or error from None
        except (OSError, EOFError, pickle.UnpicklingError):  # kernels do no I/O: the cache is damaged or full
            with suppress(OSError):
                dispatcher.recompile()  # which resets the cache's index, so that the next process can use it
            dispatcher = numba.njit(**options)(function)
        return call(*arguments)

    call.__qualname__ = name  # pickle finds a function by this name
    overload(call, jit_options=options, strict=False)(lambda *types: function)
    return cast(F, call)


def _interrupt_behind(error: SystemError) -> KeyboardInterrupt | None:
    """Numba runs Python code to return an array, and wraps a Ctrl-C that arrives then in one or more SystemErrors."""
    cause: BaseException | None = error
    while isinstance(cause, SystemError):
        cause = cause.__cause__
    return cause if isinstance(cause, KeyboardInterrupt) else None


class _CompileNotice(event.Listener):
    said = False

    def on_start(self, started: Any) -> None:
        if not self.said and started.data["dispatcher"].py_func.__module__.startswith("ladle."):
            self.said = True
            announce(
                "Ladle is compiling its code for this computer. That takes some seconds, and only the first time"
            )

    def on_end(self, ended: Any) -> None:
        pass


event.register("numba:compile", _CompileNotice())
