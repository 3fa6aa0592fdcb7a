"""The commands, and how a function becomes one."""

import functools
import inspect
from collections.abc import Callable
from importlib import import_module
from typing import Any, get_args

# Each command, and the module of this folder that has a function of that name.
COMMANDS = {
    "demo": "fit",
    "app": "app",
    "fit": "fit",
    "show": "saved",
    "predict": "predict",
    "explain": "saved",
    "evaluate": "evaluate",
    "edit": "edit",
    "report": "evaluate",
    "export": "saved",
    "monitor": "saved",
    "lazy": "lazy",
    "reduct": "reduct",
    "concepts": "concepts",
}


@functools.cache
def command(name: str) -> Callable[..., Any]:
    return _with_groups(getattr(import_module(f"ladle.cli.{COMMANDS[name]}"), name))


def _with_groups(function: Callable[..., Any]) -> Callable[..., Any]:
    """The function as Typer must see it, with a parameter for each flag.

    A group is a function whose own parameters are flags. A parameter that is marked ``Annotated[T, group]`` is
    replaced by those flags, and is given what ``group`` returns for them.
    """
    parameters, groups, flags = inspect.signature(function).parameters, {}, {}
    for name, parameter in parameters.items():
        if group := next(filter(inspect.isfunction, get_args(parameter.annotation)), None):
            groups[name] = _with_groups(group)
        else:
            flags[name] = parameter.replace(kind=parameter.KEYWORD_ONLY)
    for spliced in groups.values():
        flags |= inspect.signature(spliced).parameters

    @functools.wraps(function)
    def call(**given: Any) -> Any:
        given |= {name: group(**given) for name, group in groups.items()}
        return function(**{name: given[name] for name in parameters})

    call.__signature__ = inspect.Signature([*flags.values()])  # type: ignore[attr-defined]
    call.__annotations__ = {name: flag.annotation for name, flag in flags.items()}
    return call
