"""GT's own count of how complete its securities' closes are. Its price update renews it."""

from collections import Counter
from datetime import date, timedelta

from pydantic import BaseModel
from sqlalchemy import Connection

from gtdesk import clock
from gtdesk.attached import settings
from gtdesk.attached.website import instruments
from gtdesk.attached.website.copier import Copier, Resource
from gtdesk.attached.website.replies import sent_as
from gtdesk.market.codes import Feed
from gtdesk.market.feeds import listings
from gtdesk.market.price_health import PriceGrouping, PriceHealth

_GROUPINGS = {
    PriceGrouping.CONNECTOR: "CONNECTOR_GROUPED",
    PriceGrouping.EXCHANGE: "STOCKEXCHANGE_GROUPED",
}


class _SentGroup(BaseModel):
    name: str
    securities: int = sent_as("numberOfSecurities")
    percent: float = sent_as("qualityPercentage")
    connector_id: str | None = sent_as("idConnectorHistory")
    exchange_id: int | None = sent_as("idStockexchange")
    members: list["_SentGroup"] = sent_as("childrendHqg")
    counted_on: date | None = sent_as("lastUpdate", default=None)  # only of the whole


def grouped(copier: Copier, by: PriceGrouping) -> list[PriceHealth]:
    """Each group's members are the exchanges of a connector, or the other way round."""
    kept = settings.completeness(by.name)
    copier.renew(
        Resource(
            f"security/historyquotequality?groupedBy={_GROUPINGS[by]}",
            _SentGroup,
            lambda db, sent: kept.write(db, sent.model_dump_json()),
            timedelta(hours=1),
            instruments.stamp_of_prices(copier),
        )
    )
    with copier.store.read() as db:
        whole = _SentGroup.model_validate_json(kept.read(db), by_name=True)
        given_up = _count_given_up(db)

    def rows(groups: list[_SentGroup], *, with_members: bool) -> list[PriceHealth]:
        return [
            PriceHealth(
                key=("group", (each.connector_id, each.exchange_id)),
                name=each.name,
                instruments=each.securities,
                given_up=given_up[each.connector_id, each.exchange_id],
                reported=each.percent / 100,
                reported_on=whole.counted_on,
                members=tuple(rows(each.members, with_members=False) if with_members else ()),
            )
            for each in sorted(groups, key=lambda each: each.percent)
        ]

    return rows(whole.members, with_members=True)


def _count_given_up(db: Connection) -> Counter[tuple[str | None, int | None]]:
    """By connector and exchange. None stands for all."""
    counts: Counter[tuple[str | None, int | None]] = Counter()
    for each in listings(db, Feed.HISTORY):
        connector, exchange = each.connector_id, each.exchange_id
        if connector and exchange and each.is_active(clock.today()) and not each.has_tries_left:
            counts.update([(connector, exchange), (connector, None), (None, exchange)])
    return counts
