"""A person's login at a GT server's web address."""

import typer

from gtdesk.attached.mirror import LoggedOut
from gtdesk.desk import servers
from gtdesk.errors import SecondFactorNeeded


def ask_for_login(address: str, outage: LoggedOut) -> str:
    """Returns the address with which it then opens."""
    typer.echo(f"gtdesk: {outage}", err=True)
    password = typer.prompt(
        "Password (empty for the known one)", "", hide_input=True, show_default=False, err=True
    )
    try:
        return servers.log_in_at(address, password)
    except SecondFactorNeeded:
        return servers.log_in_at(address, password, typer.prompt("Second factor", err=True))
