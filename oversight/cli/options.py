"""Options that several commands share."""

from typing import Annotated

import typer

Db = Annotated[
    str | None,
    typer.Option("--db", envvar="OVERSIGHT_DB", help="The store: a path or a database URL.", show_default=False),
]
BankName = Annotated[str, typer.Option("--bank", "-b", help="The bank: one agent's memory.", show_default=False)]
AnyBank = Annotated[str | None, typer.Option("--bank", "-b", help="The bank: one agent's memory.", show_default=False)]
Env = Annotated[str | None, typer.Option("--env", help="A built-in environment or a spec file.", show_default=False)]
FormatName = Annotated[
    str | None, typer.Option("--format", help="See `oversight formats`. Detected unless given.", show_default=False)
]
TextField = Annotated[
    str | None, typer.Option("--text-field", help="The field that holds the lesson, in JSON Lines.", show_default=False)
]
Json = Annotated[bool, typer.Option("--json", help="Print one JSON object per line.")]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]
Reviewer = Annotated[
    str | None,
    typer.Option("--reviewer", envvar="OVERSIGHT_REVIEWER", help="Your name in the log. By default, your login."),
]
Reason = Annotated[str | None, typer.Option("--reason", help="Why, for the log.", show_default=False)]
RuleFiles = Annotated[
    list[str] | None, typer.Option("--rules", help="A rule file of yours, or a folder of them.", show_default=False)
]
Disable = Annotated[list[str] | None, typer.Option("--disable", help="Switch a rule off.", show_default=False)]
