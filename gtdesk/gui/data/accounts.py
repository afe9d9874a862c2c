"""The cash and security accounts of all clients."""

from collections.abc import Hashable
from functools import partial
from operator import attrgetter

from gtdesk.desk import owners
from gtdesk.desk.gateway import Seen
from gtdesk.desk.owners import AccountRow
from gtdesk.errors import DeskError
from gtdesk.gui.data.columns import number_column
from gtdesk.gui.data.details import ListWithDetails, Owner
from gtdesk.gui.data.trading_periods import TradingPeriods
from gtdesk.gui.forms import (
    ChoiceField,
    CurrencyField,
    DateField,
    FormDialog,
    NoteField,
    NumberField,
    TextField,
)
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Column, Listed, Shape
from gtdesk.gui.widgets.list_editor import ListEditor, ListSpec, saved_with
from gtdesk.i18n import N_, _, counted
from gtdesk.ledger.accounts import Account
from gtdesk.ledger.owners import NAME_LENGTH


def _kind(is_cash: bool) -> str:
    return _("Cash account") if is_cash else _("Security account")


ACCOUNTS = ListSpec[AccountRow](
    name="accounts",
    title=N_("Accounts"),
    shape=Shape(
        [
            Column("client", N_("Client"), attrgetter("client"), width=150),
            Column("portfolio", N_("Portfolio"), attrgetter("portfolio"), width=150),
            Column("name", N_("Name"), attrgetter("account.name"), stretches=True),
            Column("kind", N_("Kind"), lambda row: _kind(row.account.is_cash), width=140),
            Column("balance", N_("Balance"), attrgetter("balance"), numeric=True),
            Column("currency", N_("Currency"), attrgetter("account.currency"), width=80),
            number_column("rate", N_("Borrowing rate"), "account.borrowing_rate", hidden=True),
            Column("until", N_("Active until"), attrgetter("account.active_until"), hidden=True),
            Column("note", N_("Note"), attrgetter("account.note"), hidden=True),
        ],
        key=attrgetter("id"),
    ),
    order=("client", False),
    new=N_("New account…"),
    empty=(N_("No accounts"), N_("To trade, add a cash account and a security account.")),
    delete=owners.delete_accounts,
    delete_question=lambda n: counted("Delete {n} account?", "Delete {n} accounts?", n),
    delete_detail=N_(
        "Its trading periods go with it. One with transactions or standing orders is not deleted."
    ),
)


class AccountsView(ListWithDetails[AccountRow]):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__(
            ListEditor(live, ACCOUNTS, Listed(owners.account_rows), partial(_ask, live))
        )
        self.periods = TradingPeriods(live)
        self.add_tab(self.periods.title, self.periods, self._show_periods)
        self.ui.splitter.setSizes([1200, 1000])

    def _show_periods(self, row: AccountRow | None) -> None:
        owner = Owner(row.id, row.account.name) if row and not row.account.is_cash else None
        self.periods.show_owner(owner)


async def _ask(live: LiveDesk, row: AccountRow | None) -> Hashable:
    return await ask_account(live, row.account if row else None)


async def ask_account(live: LiveDesk, given: Account | None) -> Hashable:
    """Edit an account, or add it if it has no id. Returns its id, or None if cancelled."""
    portfolios = {each.id: each for each in await live.call(owners.portfolio_rows)}
    if not portfolios:
        raise DeskError(_("An account belongs to a portfolio. Add one under Portfolios first."))
    first = next(iter(portfolios.values()))
    old = given or Account(first.id, "", first.portfolio.currency)

    names = [(id_, f"{each.client} / {each.portfolio.name}") for id_, each in portfolios.items()]
    portfolio = ChoiceField(_("Portfolio"), names, old.portfolio_id)
    is_cash = ChoiceField(_("Kind"), [(each, _kind(each)) for each in (True, False)], old.is_cash)
    name = TextField(_("Name"), old.name, limit=NAME_LENGTH)
    currency = CurrencyField(_("Currency"), old.currency)
    rate = NumberField(_("Borrowing rate in %"), old.borrowing_rate, optional=True)
    rate.explanation = _("Only an account with a rate, even 0, may be overdrawn.")
    active_until = DateField(_("Active until"), old.active_until, optional=True)
    note = NoteField(old.note)
    for fixed in (portfolio, is_cash):
        fixed.widget.setEnabled(given is None)

    fields = (portfolio, is_cash, name, currency, rate, active_until, note)
    title = _("New account") if old.id is None else _("Edit account")
    dialog = FormDialog(live, title, fields, action=_("Save"))

    def follow_kind() -> None:
        for field in (currency, rate):
            dialog.form.set_visible(field, is_cash.value)
        dialog.fit()

    follow_kind()
    is_cash.changed.connect(follow_kind)
    portfolio.changed.connect(
        lambda: currency.suggest(portfolios[portfolio.current or 0].portfolio.currency)
    )

    seen = Seen(old)

    async def save() -> int:
        edited = Account(
            portfolio.value,
            name.value,
            currency.value if is_cash.value else None,
            rate.entered if is_cash.value else None,
            active_until.entered,
            note.entered,
            old.id,
        )
        return await live.call(owners.save_account, edited, seen=seen)

    return await saved_with(dialog, save)
