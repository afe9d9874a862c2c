"""The form for a security's master data."""

from collections.abc import Hashable

from gtdesk.desk import asset_classes, instruments
from gtdesk.desk.gateway import Seen
from gtdesk.gui.forms import (
    ChoiceField,
    CurrencyField,
    DateField,
    FlagField,
    NoteField,
    NumberField,
    TextField,
    choices_of,
)
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.widgets.list_editor import ask_and_save
from gtdesk.i18n import _
from gtdesk.market.codes import Payments
from gtdesk.market.securities import NO_END, Security


async def ask_security(live: LiveDesk, old: Security) -> Hashable:
    """Edit a security, or add it if it has no id. Returns its id, or None if cancelled."""
    exchanges = await live.call(instruments.exchange_names)
    classes = [(each.id, each.title) for each in await live.call(asset_classes.listed)]

    name = TextField(_("Name"), old.name, limit=80)
    isin = TextField(_("ISIN"), old.isin, optional=True)
    ticker = TextField(_("Ticker"), old.ticker, optional=True, limit=12)
    currency = CurrencyField(_("Currency"), old.currency)
    exchange = ChoiceField(_("Stock exchange"), [(None, ""), *exchanges.items()], old.exchange_id)
    asset_class = ChoiceField(_("Asset class"), classes, old.asset_class_id)
    active_from = DateField(_("Traded from"), old.active_from, optional=True)
    last_day = None if old.active_until == NO_END else old.active_until
    active_until = DateField(_("Traded until"), last_day, optional=True)
    payments = ChoiceField(_("Distributions"), choices_of(Payments), old.payments_per_year)
    leverage = NumberField(_("Leverage"), old.leverage)
    bankrupt = FlagField(_("Bankrupt"), old.is_bankrupt)
    bankrupt.explanation = _("Each price update fills in the closes that it lacks.")
    note = NoteField(old.note)

    seen = Seen(old)

    async def save() -> int:
        edited = Security(
            id=old.id,
            name=name.value,
            isin=isin.entered,
            ticker=ticker.entered,
            currency=currency.value,
            exchange_id=exchange.value,
            asset_class_id=asset_class.value,
            active_from=active_from.entered,
            active_until=active_until.entered or NO_END,
            payments_per_year=payments.value,
            leverage=leverage.value,
            note=note.entered,
            is_bankrupt=bankrupt.value,
        )
        return await live.call(instruments.save_security, edited, seen=seen)

    identity = (name, isin, ticker, currency, exchange, asset_class)
    fields = (*identity, active_from, active_until, payments, leverage, bankrupt, note)
    title = _("New security") if old.id is None else _("Edit security")
    return await ask_and_save(live, title, fields, save)
