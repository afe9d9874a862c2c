"""What the window shows of an installation that is being opened, or cannot be."""

from collections.abc import Callable

from PySide6.QtGui import QAction
from PySide6.QtWidgets import QMenu, QVBoxLayout

from gtdesk.attached.host_keys import UnknownHostKey
from gtdesk.errors import DeskError, LoginNeeded
from gtdesk.gui.problems import badges
from gtdesk.gui.shell import installation_actions
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets import Placeholder
from gtdesk.gui.window import AbstractWorkspace, Request, StoreChoice, Window
from gtdesk.i18n import _
from gtdesk.problems.inspection import unreachable


class UnopenedWorkspace(AbstractWorkspace):
    def __init__(
        self,
        window: Window,
        choice: StoreChoice,
        failure: DeskError | None = None,
        try_again: Callable[[], None] = lambda: None,
    ) -> None:
        super().__init__(choice)
        self._try_again = try_again
        self.setWindowTitle(choice.title)
        self.standing = badges.standing_of(unreachable(failure) if failure else None)
        menu = QMenu(_("&File"), self)
        installation_actions.add_choosing(menu, window, choice)
        installation_actions.add_leaving(menu, window)
        self.menus = [menu]
        self.notice = Placeholder()
        QVBoxLayout(self).addWidget(self.notice)
        if failure is None:
            self.notice.say(_("Opening {name}…").format(name=choice.title), icon="timer-sand")
            return
        if isinstance(failure, UnknownHostKey):
            self.notice.say(_("Is this the right server?"), failure.question, "key", Tone.WARNING)
            self._offer(_("Trust this key"), lambda: self._trust(failure))
        elif isinstance(failure, LoginNeeded):
            headline = _("{name} needs a login").format(name=choice.title)
            self.notice.say(headline, str(failure), "account-lock-outline", Tone.WARNING)
            self._offer(_("Log in…"), lambda: window.request(Request.EDIT), primary=True)
            return
        else:
            self._say(failure)
            self._offer(_("Try again"), try_again, primary=True)
        if not choice.sample:
            self._offer(_("Edit this installation…"), lambda: window.request(Request.EDIT))

    def _say(self, failure: DeskError) -> None:
        (problem,) = unreachable(failure).problems
        trying = _("{problem} GT Desk keeps trying.").format(problem=problem.summary)
        self.notice.say(
            _("{name} cannot be opened").format(name=self.choice.title),
            f"{trying}\n{problem.advice}".strip(),
            "database-alert",
            Tone.BAD,
        )

    def _offer(self, text: str, act: Callable[[], None], *, primary: bool = False) -> None:
        action = QAction(text, self)
        action.triggered.connect(lambda: act())
        self.notice.offer(action, primary=primary)

    def _trust(self, unknown: UnknownHostKey) -> None:
        try:
            unknown.trust()
        except DeskError as error:
            self._say(error)
        else:
            self._try_again()
