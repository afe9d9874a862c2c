"""The settings of instruments and prices."""

from gtdesk.i18n import N_
from gtdesk.market.connectors import all_connectors
from gtdesk.market.currencies import Precision
from gtdesk.settings import DaySetting, Setting, SettingTable

TITLE = N_("Instruments and prices")

CURRENCY_PRECISION = Setting(
    "gt.currency.precision",
    "BTC=8,ETH=7,JPY=0,KWD=3",
    title=N_("Decimals of currencies"),
    explanation=N_("Amounts are booked with two decimals, except in the currencies listed here."),
    table=SettingTable.GT,
    check=Precision.parse,
)

HISTORY_TRIES = Setting(
    "gt.history.retry",
    4,
    title=N_("Tries for a price history"),
    explanation=N_("After this many failures in a row, an instrument is skipped."),
    table=SettingTable.GT,
    limits=(1, 99),
)
QUOTE_TRIES = Setting(
    "gt.intra.retry",
    4,
    title=N_("Tries for a last price"),
    explanation=N_("After this many failures in a row, an instrument is skipped."),
    table=SettingTable.GT,
    limits=(1, 99),
)
SPLIT_TRIES = Setting(
    "gt.split.retry",
    2,
    title=N_("Tries for splits"),
    explanation=N_("After this many failures in a row, an instrument is skipped."),
    table=SettingTable.GT,
    limits=(1, 99),
)
DIVIDEND_TRIES = Setting(
    "gt.dividend.retry",
    2,
    title=N_("Tries for dividends"),
    explanation=N_("After this many failures in a row, an instrument is skipped."),
    table=SettingTable.GT,
    limits=(1, 99),
)

LONGEST_CARRY = Setting(
    "gt.history.max.filldays.currency",
    5,
    title=N_("Days over which a rate is carried"),
    explanation=N_("For a longer gap between two exchange rates, the connector is asked first."),
    table=SettingTable.GT,
    limits=(1, 99),
)
FIRST_DAY = DaySetting(
    "gt.core.data.feed.start.date",
    "2000-01-01",
    title=N_("First day of price histories"),
    explanation=N_("It holds for currency pairs, and for securities without a first trading day."),
    table=SettingTable.GT,
)

HISTORY_WATCH_DAYS = Setting(
    "gt.history.observation.days.back",
    60,
    title=N_("History watch: days back"),
    explanation=N_("Only securities with a close within these days are watched."),
    table=SettingTable.GT,
    limits=(1, 9999),
)
HISTORY_WATCH_MARGIN = Setting(
    "gt.history.observation.retry.minus",
    1,
    title=N_("History watch: tries left"),
    explanation=N_("An instrument counts as failing when it has no more tries left than these."),
    table=SettingTable.GT,
    limits=(0, 98),
)
HISTORY_WATCH_PERCENT = Setting(
    "gt.history.observation.falling.percentage",
    80,
    title=N_("History watch: percentage"),
    explanation=N_("A connector is reported when this share of its instruments fails."),
    table=SettingTable.GT,
    limits=(1, 100),
)
QUOTE_WATCH_DAYS = Setting(
    "gt.intraday.observation.or.days.back",
    60,
    title=N_("Last-price watch: days back"),
    explanation=N_("An older last price counts as a failure."),
    table=SettingTable.GT,
    limits=(1, 9999),
)
QUOTE_WATCH_MARGIN = Setting(
    "gt.intraday.observation.retry.minus",
    0,
    title=N_("Last-price watch: tries left"),
    explanation=N_("An instrument counts as failing when it has no more tries left than these."),
    table=SettingTable.GT,
    limits=(0, 98),
)
QUOTE_WATCH_PERCENT = Setting(
    "gt.intraday.observation.falling.percentage",
    80,
    title=N_("Last-price watch: percentage"),
    explanation=N_("A connector is reported when this share of its instruments fails."),
    table=SettingTable.GT,
    limits=(1, 100),
)

# Unless 0, a GT server loads securities after their exchange closes, and not in its price update.
SERVER_UPDATES_BY_EXCHANGE = Setting(
    "gt.update.price.by.exchange", 0, internal=True, table=SettingTable.GT
)
DIVIDEND_CALENDAR_READ_ON = Setting("desk.dividend.calendar.read.on", "", internal=True)
SPLIT_CALENDAR_READ_ON = Setting("desk.split.calendar.read.on", "", internal=True)


def further_settings() -> list[Setting[int]]:
    """Those that the connectors declare."""
    paces = (each.requests_per_minute for each in all_connectors().values())
    return [each for each in paces if isinstance(each, Setting)]
