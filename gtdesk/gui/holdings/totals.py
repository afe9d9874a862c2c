"""What the views of positions and of daily values share: whose they are, and the total."""

from PySide6.QtWidgets import QWidget

from gtdesk import formats
from gtdesk.abilities import Ability
from gtdesk.desk import daily_values
from gtdesk.desk.daily_values import ClientChoice
from gtdesk.generated.total import Ui_Total
from gtdesk.gui.forms import ChoiceField
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Badge
from gtdesk.gui.theme import Tone
from gtdesk.i18n import _, counted

Scope = tuple[int, int | None]  # a client, and one of its portfolios or all

ESTIMATED = Badge("approximately-equal", Tone.MUTED)
UNKNOWN = Badge("alert-circle-outline", Tone.WARNING)


class ScopeField(ChoiceField[Scope]):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__(_("Client or portfolio"))
        self._live = live
        self.clients: list[ClientChoice] = []
        self.combo.setMinimumWidth(280)

    async def refresh(self) -> Scope | None:
        """Offer the present clients, and return the choice."""
        clients = await self._live.call(daily_values.clients)
        if clients != self.clients:
            self.clients = clients
            scopes = _scopes(clients)
            # GT's administrator often has a client without any portfolio.
            first = next(((each[0], None) for each, _text in scopes if each[1]), None)
            self.set_choices(scopes, self.current or first)
        return self.current

    async def doubts(self) -> str:
        """A sentence if the last check has found deviations in the chosen client's holdings."""
        scope = self.current
        if not (scope and (count := await self._live.call(daily_values.deviation_count, scope[0]))):
            return ""
        return counted(
            "The values rest on {n} entry that is listed under Deviations.",
            "The values rest on {n} entries that are listed under Deviations.",
            count,
        )


class TotalLine(QWidget):
    """A total in large type, above the sentences that qualify it."""

    def __init__(self) -> None:
        super().__init__()
        self.ui = Ui_Total()
        self.ui.setupUi(self)

    def say(
        self, total: float | None, currency: str, *sentences: str, is_estimate: bool = False
    ) -> None:
        sign = "≈ " if is_estimate else ""
        figure = formats.in_currency(currency, formats.money(total))
        self.ui.total.setText("" if total is None else sign + figure)
        self.ui.total.setVisible(total is not None)
        self.ui.remarks.setText(" ".join(filter(None, sentences)))


def show_quotes(live: LiveDesk, security_id: int | None, pair_id: int | None = None) -> None:
    """Go to where a missing close or, without a security, a missing rate can be supplied."""
    if live.why_not(Ability.KEEP_DATA):
        live.show_page("problems")
    elif security_id is not None:
        live.show_page("data", ("securities", security_id))
    else:
        live.show_page("data", ("pairs", pair_id))


def _scopes(clients: list[ClientChoice]) -> list[tuple[Scope, str]]:
    scopes: list[tuple[Scope, str]] = []
    for client in sorted(clients, key=lambda each: formats.natural_order(each.name)):
        if not client.is_simulation:
            scopes.append(((client.id, None), f"{client.name} ({client.currency})"))
            scopes += [
                ((client.id, each.id), f"{client.name} / {each.name} ({each.currency})")
                for each in client.portfolios
            ]
    return scopes
