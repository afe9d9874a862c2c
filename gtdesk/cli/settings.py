"""`gtdesk setting`: reads and changes settings without a window."""

from typing import Annotated

import typer

from gtdesk.cli.options import AsJson, open_desk, print_json, print_table

app = typer.Typer(name="setting", help="List and change the store’s settings.")

Key = Annotated[str, typer.Argument(metavar="KEY", help="As `setting list` shows it.")]


@app.command("list")
def list_settings(context: typer.Context, as_json: AsJson = False) -> None:
    """Show every setting with its value and default."""
    from gtdesk.desk import settings

    values = settings.values(open_desk(context))
    if as_json:
        print_json(
            [
                {
                    "key": setting.key,
                    "value": value,
                    "default": setting.default,
                    "title": setting.title,
                    "explanation": setting.explanation,
                }
                for setting, value in values.items()
            ]
        )
    else:
        rows = [[s.key, _typed(value), _typed(s.default), s.title] for s, value in values.items()]
        print_table(["Key", "Value", "Default", "Meaning"], rows)


# A value such as -3:3 is no option.
@app.command("set", context_settings={"ignore_unknown_options": True})
def set_setting(
    context: typer.Context, key: Key, value: Annotated[str, typer.Argument(metavar="VALUE")]
) -> None:
    """Change a setting."""
    from gtdesk.desk import settings

    setting = settings.named(key)
    parsed = setting.parsed(value)
    settings.change(open_desk(context), {setting: parsed})
    typer.echo(f"{setting.key} = {_typed(parsed)}")


@app.command()
def reset(context: typer.Context, key: Key) -> None:
    """Give a setting its default again."""
    from gtdesk.desk import settings

    setting = settings.named(key)
    settings.change(open_desk(context), {setting: setting.default})
    typer.echo(f"{setting.key} = {_typed(setting.default)}")


def _typed(value: object) -> str:
    return str(value).lower() if isinstance(value, bool) else str(value)
