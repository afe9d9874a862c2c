"""Asks peers for the prices of the instruments that are switched to receive them."""

from collections import Counter, defaultdict
from collections.abc import Callable, Collection, Sequence
from datetime import UTC, date, datetime, time, timedelta

from sqlalchemy import ColumnElement, Connection, func, select

from gtdesk import clock
from gtdesk.gtnet import calls, exchange_log, instruments, own, peers, suppliers, supplying
from gtdesk.gtnet.access import FollowUps, in_parallel
from gtdesk.gtnet.codes import ExchangeKind, MessageCode
from gtdesk.gtnet.gaps import Gap, fill, gaps_of
from gtdesk.gtnet.instruments import SharedInstrument
from gtdesk.gtnet.payloads import Histories, HistoryItem, QuoteItem, Quotes
from gtdesk.gtnet.peers import Peer
from gtdesk.gtnet.periods import Counts
from gtdesk.gtnet.suppliers import Supplier
from gtdesk.market import last_prices
from gtdesk.market.feeds import NotStored
from gtdesk.market.prices import Quote
from gtdesk.queue import Transactions
from gtdesk.store.bulk import batches
from gtdesk.store.schema.gtnet import offer
from gtdesk.store.schema.market import instrument, price

MOST_ROUNDS = 200  # with one peer, for histories that do not fit into one reply

Ask = Callable[[Peer, list[int]], Collection[int]]  # returns the instruments that are served


class Consumer:
    """The requests of one run. A peer that fails is not asked again, and `log` is told why."""

    def __init__(
        self, access: Transactions, follow_ups: FollowUps, log: Callable[[str], object]
    ) -> None:
        self._access = access
        self._follow_ups = follow_ups
        self._log = log
        self._failed: set[int] = set()

    def load_histories(self) -> dict[int, int]:
        """Append what is missing. Returns how many closes each instrument has gained."""
        wanted = self._wanted(instruments.RECEIVES_HISTORY)
        gained: Counter[int] = Counter()

        def ask(peer: Peer, share: list[int]) -> Collection[int]:
            gaps = self._gaps([wanted[id_] for id_ in share])
            for _round in range(MOST_ROUNDS):
                if not gaps or not (written := self._ask_history(peer, gaps)):
                    break
                gained.update(written)
                gaps = self._gaps([gap.shared for gap in gaps])
            return set(share).difference(gap.shared.id for gap in gaps)

        missing = [gap.shared.id for gap in self._gaps(list(wanted.values()))]
        self._go_round(ExchangeKind.HISTORICAL_PRICES, missing, ask)
        return dict(gained)

    def load_quotes(self) -> dict[int, Quote]:
        """Returns the last prices that were newer than ours, and are now stored."""
        wanted = self._wanted(instruments.RECEIVES_QUOTES)
        stored: dict[int, Quote] = {}

        def ask(peer: Peer, share: list[int]) -> Collection[int]:
            newer = self._ask_quotes(peer, [wanted[id_] for id_ in share])
            stored.update(newer)
            return newer

        active = [each.id for each in wanted.values() if clock.today() <= each.active_until]
        self._go_round(ExchangeKind.LAST_PRICE, active, ask)
        return stored

    def _wanted(self, switch: ColumnElement[bool]) -> dict[int, SharedInstrument]:
        with self._access.read() as db:
            found = instruments.shared(db, switch) if own.is_on(db) else {}
        return {each.id: each for each in found.values()}

    def _gaps(self, wanted: Sequence[SharedInstrument]) -> list[Gap]:
        with self._access.read() as db:
            return list(gaps_of(db, wanted).values())

    def _go_round(self, kind: ExchangeKind, wanted: Collection[int], ask: Ask) -> None:
        """Ask the best suppliers side by side, and the next best for what those lacked."""
        if not (left := set(wanted)):
            return
        with self._access.read() as db:
            ranking = _ranking(db, kind, left)
        asked: dict[int, set[int]] = defaultdict(set)
        while shares := suppliers.assign_instruments(
            (each for each in ranking if each.peer.id not in self._failed), left, asked
        ):
            for share in shares:
                asked[share.peer.id] |= share.instrument_ids
            left.difference_update(*in_parallel(lambda s: self._ask_share(s, kind, ask), shares))

    def _ask_share(self, share: Supplier, kind: ExchangeKind, ask: Ask) -> set[int]:
        served: set[int] = set()
        try:
            for part in batches(sorted(share.instrument_ids), share.peer.service(kind).limit):
                served.update(ask(share.peer, part))
        except calls.CallFailed as error:
            self._failed.add(share.peer.id)
            self._log(str(error))
        return served

    def _ask_quotes(self, peer: Peer, wanted: list[SharedInstrument]) -> dict[int, Quote]:
        query = Quotes.of(map(_quote_request, wanted))
        items = calls.exchange(
            self._access, peer, MessageCode.QUOTE_QUERY, query, MessageCode.QUOTES
        ).items
        stored, refusals = {}, []
        with self._access.write() as db:
            among = instrument.c.id.in_([each.id for each in wanted])
            current = instruments.shared(db, instruments.RECEIVES_QUOTES, among)
            for item in items:
                ours, quote = current.pop(item.key, None), item.as_quote(clock.now())
                if ours and quote and item.is_newer(ours.quoted_at, _last_close_day(db, ours.id)):
                    try:
                        quote = last_prices.fitted(db, ours.id, quote)
                    except NotStored as cause:
                        refusals.append(f"{peer.address}: {cause}")
                        continue
                    quote = quote._replace(previous_close=_close_before(db, ours.id, quote))
                    last_prices.store_quote(db, ours.id, quote)
                    stored[ours.id] = quote
            counts = Counts(len(wanted), len(stored), len(items))
            exchange_log.record(db, peer.id, ExchangeKind.LAST_PRICE, counts, as_supplier=False)
        for refusal in refusals:
            self._log(refusal)
        return stored

    def _ask_history(self, peer: Peer, gaps: list[Gap]) -> dict[int, int]:
        query = Histories.of(
            HistoryItem.about(gap.shared.key, first_day=gap.need.first, last_day=gap.need.last)
            for gap in gaps
        )
        items = calls.exchange(
            self._access, peer, MessageCode.HISTORY_QUERY, query, MessageCode.HISTORY
        ).items
        by_key = {item.key: item for item in items}
        written = {}
        with self._access.write() as db:
            among = instrument.c.id.in_([gap.shared.id for gap in gaps])
            still_wanted = instruments.shared(db, instruments.RECEIVES_HISTORY, among)
            for key, gap in gaps_of(db, still_wanted.values()).items():
                if key in by_key and (count := fill(db, gap, by_key[key], self._follow_ups)):
                    written[gap.shared.id] = count
            records = sum(len(item.records or ()) for item in items)
            counts = Counts(len(gaps), records, records)
            exchange_log.record(
                db, peer.id, ExchangeKind.HISTORICAL_PRICES, counts, as_supplier=False
            )
        asked = [item for gap in gaps if (item := by_key.get(gap.shared.key))]
        self._push(peer, [item for item in asked if item.wants_push])
        return written

    def _push(self, peer: Peer, wishes: list[HistoryItem]) -> None:
        if not wishes:
            return
        room, items = supplying.MOST_ENTRIES, []
        with self._access.read() as db:
            offered = instruments.shared(db, instruments.SENDS_HISTORY)
            for wish in wishes:
                ours, days = offered.get(wish.key), (wish.wants_from or date.min, date.max)
                if ours and (closes := instruments.real_closes(db, ours, *days, room)):
                    items.append(HistoryItem.holding(wish.key, closes))
                    room -= len(closes)
        if items:
            calls.exchange(
                self._access,
                peer,
                MessageCode.HISTORY_PUSH,
                Histories.of(items),
                MessageCode.HISTORY_TAKEN,
            )


def _ranking(db: Connection, kind: ExchangeKind, wanted: Collection[int]) -> list[Supplier]:
    offered = defaultdict(set)
    for row in db.execute(select(offer).filter_by(kind=kind)):
        offered[row.peer_id].add(row.instrument_id)
    rates = exchange_log.success_rates(db, kind)
    return suppliers.ranked(peers.every_peer(db), kind, wanted, offered, rates)


def _quote_request(each: SharedInstrument) -> QuoteItem:
    """The item that asks for a last price: with our whole quote, or with none of it.

    GT stores what a request holds, so a time without a price would make its old price look new.
    """
    is_told = each.sends_quote and each.quote.as_quote(clock.now())
    return each.quote if is_told else QuoteItem.about(each.key)


def _last_close_day(db: Connection, instrument_id: int) -> datetime | None:
    """Midnight of the newest stored close. A peer's last price from before it is ignored."""
    day = db.scalar(select(func.max(price.c.day)).filter_by(instrument_id=instrument_id))
    return datetime.combine(day, time(), UTC) if day else None


def _close_before(db: Connection, instrument_id: int, quote: Quote) -> float | None:
    earlier = select(price.c.close).filter_by(instrument_id=instrument_id)
    day = quote.quoted_at.date()
    recent = earlier.where(price.c.day < day, price.c.day >= day - timedelta(days=4))
    return db.scalar(recent.order_by(price.c.day.desc()).limit(1))
