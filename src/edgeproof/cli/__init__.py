"""The `edgeproof` command. This imports next to nothing, so that it sees even an early Ctrl-C."""

import signal
import sys
from collections.abc import Sequence

_INTERRUPTED = 130
"""The status that shells give to a command that Ctrl-C has ended."""


class _CtrlC(KeyboardInterrupt):
    """Python kills itself at exit if a plain `KeyboardInterrupt` ever passed through an `exec`."""


def main(arguments: Sequence[str] | None = None) -> None:
    """Exit with 0 when done, 1 if a trial failed or looks ahead, and 2 on bad input."""
    was_interrupted = False

    def interrupt(*_: object) -> None:
        nonlocal was_interrupted
        was_interrupted = True
        raise _CtrlC

    takes_over = arguments is None and signal.getsignal(signal.SIGINT) != signal.SIG_IGN
    if takes_over:
        signal.signal(signal.SIGINT, interrupt)
    try:
        from edgeproof.cli.commands import dispatch

        dispatch(arguments, lambda: was_interrupted)
    except BaseException:  # a library that is loading may turn Ctrl-C into an error of its own
        if not was_interrupted:
            raise
        print("Interrupted.", file=sys.stderr)
        sys.exit(_INTERRUPTED)
    finally:
        if takes_over:
            signal.signal(signal.SIGINT, signal.SIG_DFL)
