"""``ladle app``"""

import threading
from contextlib import suppress
from typing import Annotated

from typer import Argument, Option

from ladle.cli.output import note, say


def app(
    data: Annotated[str | None, Argument(metavar="[DATA]", help="A table or a saved model to open.")] = None,
    port: Annotated[int, Option(min=0, max=65535, help="Default: any that is free.")] = 0,
    no_browser: Annotated[bool, Option("--no-browser", help="Only print the address.")] = False,
) -> None:
    """Fit, read, edit and use rules in the browser. Only this computer can reach it."""
    import webbrowser

    from ladle.app.server import serve

    def announce(address: str) -> None:
        say(address)
        note(
            "Ladle is running at that address. Press Ctrl-C to stop; what you have not downloaded is then gone."
        )
        if not no_browser:  # some browsers do not return until they are closed
            threading.Thread(target=webbrowser.open, args=[address], daemon=True).start()

    with suppress(KeyboardInterrupt):
        serve(data, port, announce)
