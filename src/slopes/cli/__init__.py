"""The command line: arguments in, text out."""

from __future__ import annotations

import atexit
import gc
import signal
import sys
import warnings

from slopes.cli.streams import abandon, prepare_streams, tell
from slopes.errors import InputError

_ENDING_SIGNALS = (
    "SIGTERM",
    "SIGHUP",
    "SIGQUIT",
    "SIGXCPU",
    "SIGALRM",
    "SIGUSR1",
    "SIGUSR2",
    "SIGBREAK",
)


def main() -> None:
    """Exit with 0 for a result, 2 for bad input, and 1 for a fit that did not converge."""
    # Most of a command's objects are modules, which the collector would walk again and again.
    gc.set_threshold(200_000)
    atexit.register(gc.freeze)
    prepare_streams()
    _exit_on_signals()
    warnings.showwarning = lambda message, *_, **__: tell(f"slopes: {message}")
    try:
        from slopes.cli.commands import app

        # A glob is one table, which Click would split into arguments on Windows.
        app.main(prog_name="slopes", windows_expand_args=False)
    except KeyboardInterrupt:
        sys.exit(128 + signal.SIGINT)
    except InputError as error:
        _fail(str(error))
    except MemoryError:
        _fail("There is not enough memory for this. Use fewer terms, or merge rare categories.")
    except OSError as error:
        abandon(sys.stdout)
        _fail(f"Cannot go on: {error.strerror or error}.")


def _exit_on_signals() -> None:
    """Leaving by an exception lets each draft of an output file be removed on the way out."""
    for number in (getattr(signal, name) for name in _ENDING_SIGNALS if hasattr(signal, name)):
        if signal.getsignal(number) == signal.SIG_DFL:  # Under nohup, SIGHUP is to be ignored.
            signal.signal(number, lambda number, _: sys.exit(128 + number))


def _fail(message: str) -> None:
    tell(f"slopes: {message}")
    sys.exit(2)
