"""The subcommands, and running one. Each imports what it needs, so that `--help` is quick."""

import io
import sys
from collections.abc import Callable, Sequence
from copy import copy

from edgeproof.cli import (
    data,
    demo,
    fetch,
    forecasts,
    inspection,
    judging,
    live,
    replication,
    studies,
    swaptions,
)
from edgeproof.cli.app import add_settings, app, flag, state
from edgeproof.errors import InputError
from edgeproof.settings.messages import SPELLING
from edgeproof.study.workers.process import collect_seldom, start_early

# In the order in which a new user needs them.
COMMANDS = (
    *(
        demo.demo,
        inspection.inspect,
        studies.run,
        live.signal,
        live.confirm,
        judging.judge,
        studies.strategies,
        studies.audit,
    ),
    *(
        live.paper,
        swaptions.swaptions,
        swaptions.price,
        forecasts.forecast,
        forecasts.scenarios,
        forecasts.impute,
        replication.replicate,
    ),
    *(data.convert, data.simulate, fetch.fetch),
)
for command in COMMANDS:
    app.command(command.__name__)(command)


def dispatch(arguments: Sequence[str] | None, was_interrupted: Callable[[], bool]) -> None:
    """Run the subcommand that is asked for, and turn its error into a message and a status."""
    given = list(sys.argv[1:] if arguments is None else arguments)
    state.debug = "--debug" in given  # taken out here, so that it may stand anywhere
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(errors="replace")  # a terminal may lack a character that we print
    if given[:1] == ["run"] and any(".py:" in word for word in given) and not state.debug:
        start_early()
    if arguments is None:
        collect_seldom()
    words = [word for word in given if word != "--debug"]
    asked = copy(app)
    for command in COMMANDS:
        if command.__name__ in given[:2]:
            add_settings(command)
    # Typer would build every command's options, to run one.
    named = [command for command in app.registered_commands if [command.name] == words[:1]]
    asked.registered_commands = named or app.registered_commands
    spelling = SPELLING.set(flag)
    try:
        asked(words, prog_name="edgeproof")
    except Exception as error:
        if state.debug or was_interrupted():
            raise
        from edgeproof.cli.output import complain

        if isinstance(error, InputError):
            complain("\n".join([str(error), *getattr(error, "__notes__", ())]))
        elif isinstance(error, OSError):
            complain(f"{error.filename or 'A file'}: {error.strerror or error}.")
        else:
            complain(f"{type(error).__name__}: {error}. Run again with --debug to see where.")
        sys.exit(2 if isinstance(error, InputError | OSError) else 1)
    finally:
        SPELLING.reset(spelling)
