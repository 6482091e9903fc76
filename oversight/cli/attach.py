"""Commands that follow a running agent's files."""

import signal
from contextlib import suppress
from pathlib import Path
from typing import Annotated

import typer

from oversight.cli.options import AnyBank, BankName, Db, Env, FormatName, TextField
from oversight.cli.output import say
from oversight.errors import InputError

commands = typer.Typer()

Source = Annotated[Path, typer.Argument(help="The file or folder that the agent writes.", show_default=False)]


@commands.command(rich_help_panel="Files")
def attach(
    path: Source,
    bank: BankName,
    publish: Annotated[
        Path | None, typer.Option(help="Where the agent reads: kept equal to the approved bank.")
    ] = None,
    env: Env = None,
    format_name: FormatName = None,
    text_field: TextField = None,
    once: Annotated[bool, typer.Option("--once", help="Catch up and exit. `review` then does the following.")] = False,
    db: Db = None,
) -> None:
    """Follow an agent's memory as it is written, and give the agent only what is approved."""
    from oversight.cli import describe, opening
    from oversight.gate import upkeep
    from oversight.sync import attach as attaching
    from oversight.sync.follow import Follower, is_followed

    if publish is None:
        raise InputError("give --publish OUT")
    review = opening.created(bank, db, env)
    source = attaching.attach(review.bank, path, publish, format_name, text_field)
    if once:
        follower = Follower(review.bank, opening.report)
        well = follower.step(patient=False)
        follower.close()
        say(f"Attached {source.path}. Follow and review it with: oversight review --bank {describe.quoted(bank)}")
        raise typer.Exit(0 if well else 2)
    if is_followed(review.bank, source):
        say("Another process is following this source. This one takes over if that one stops.")
    elif not path.exists():
        say(f"Waiting for {path} to be written.")
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with suppress(KeyboardInterrupt), upkeep.in_background(review.bank, opening.report) as stop:
        say(f"Following {source.path}. Review with `oversight review --bank {describe.quoted(bank)}`. Ctrl-C stops.")
        stop.wait()


@commands.command(rich_help_panel="Files")
def detach(path: Source, bank: AnyBank = None, db: Db = None) -> None:
    """Stop following a source. Its lessons stay in the bank."""
    from oversight.cli import opening
    from oversight.sync import attach as attaching

    source = attaching.detach(opening.existing(bank, db).bank, path)
    say(f"Detached {source.path}. {source.out} stays as it is, and no longer follows your decisions.")
