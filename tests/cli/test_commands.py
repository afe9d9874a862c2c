"""The commands, which are loaded on demand."""

import pkgutil
from importlib import import_module

import typer
from typer.main import get_group

from gtdesk import cli
from gtdesk.cli.app import MODULE_OF_COMMAND, run


def test_every_command_is_listed_with_its_module():
    declared = {}
    for name in {each.name for each in pkgutil.iter_modules(cli.__path__)} - {"app"}:
        if app := getattr(import_module(f"gtdesk.cli.{name}"), "app", None):
            holder = typer.Typer()
            holder.add_typer(app)
            declared |= dict.fromkeys(get_group(holder).commands, name)

    assert declared == MODULE_OF_COMMAND


def test_a_mistyped_command_gets_a_suggestion(capsys):
    assert run(["restor"]) == 2
    assert "Did you mean 'restore'" in capsys.readouterr().err
