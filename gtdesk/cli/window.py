"""The commands that open the window."""

import typer

from gtdesk.cli.options import Options, options_of
from gtdesk.errors import DeskError

app = typer.Typer()


@app.command()
def demo(context: typer.Context) -> None:
    """Open the window on a throw-away sample store, offline."""
    open_window(options_of(context), sample=True)


def open_window(options: Options, *, sample: bool = False, in_tray: bool = False) -> None:
    import logging

    from gtdesk.gui.app.log_file import keeping_a_log
    from gtdesk.gui.app.qt_libraries import require_qt
    from gtdesk.gui.app.stop_signals import noting_stop_signals

    with noting_stop_signals() as stop_signal, keeping_a_log():
        try:
            require_qt()
            from gtdesk.gui.app.start import run_window
            from gtdesk.gui.window import StoreChoice

            choice = StoreChoice(options.address, options.read_only, options.offline, sample)
            run_window(choice, stop_signal, in_tray=in_tray)
        except DeskError as error:
            logging.getLogger(__name__).warning("%s", error)
            raise
