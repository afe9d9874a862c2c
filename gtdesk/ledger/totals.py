"""Keeps the stored daily totals up to date."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from datetime import date, datetime, timedelta
from functools import partial

import numpy as np
from sqlalchemy import Connection, delete, insert, select

from gtdesk.i18n import counted
from gtdesk.ledger import gaps, reading, valuation
from gtdesk.ledger.arrays import by_id
from gtdesk.ledger.book import CLIENT_SCOPE, SCOPES, Owners
from gtdesk.ledger.codes import SIMULATION_CLIENT
from gtdesk.ledger.rounds import ClientRound, ClientRounds
from gtdesk.ledger.settings import RETRY_DAYS
from gtdesk.market import held_splits
from gtdesk.queue import Run
from gtdesk.store import columns
from gtdesk.store.bulk import batches
from gtdesk.store.columns import NO_ID, OPEN, Array, Rows
from gtdesk.store.schema.holdings import daily_total, totals_state
from gtdesk.store.schema.market import price
from gtdesk.store.schema.users import client

# A price is stamped before it is committed, so each scan overlaps the one before.
SCAN_OVERLAP = timedelta(minutes=10)
# Clients that need only a few days share a transaction, as a commit costs more than their rows.
DAYS_PER_TRANSACTION = 500
CLIENTS_PER_TRANSACTION = 100


def update(run: Run, client_id: int | None) -> str:
    """Value the days that are missing or outdated, for one client or all but the simulations."""
    with run.read() as db:
        names = reading.client_names(db, client_id)
        for simulation in db.scalars(select(client.c.id).where(client.c.kind == SIMULATION_CLIENT)):
            names.pop(simulation, None)
    valued_days: dict[int, int] = {}
    rounds = ClientRounds(run, names)
    for current in rounds:
        valued_days |= _Update(current).perform()
    rounds.raise_failures()
    clients = counted("{n} client", "{n} clients", len(valued_days))
    return f"{clients}, {counted('{n} day', '{n} days', sum(valued_days.values()))}"


def days_from_start(trading_days: Array, first_holding_day: date) -> Array:
    """A client's totals start on the trading day before it first holds a security."""
    before = int(np.searchsorted(trading_days, np.datetime64(first_holding_day)))
    return trading_days[max(before - 1, 0) :]


class _Update:
    """One round of the task."""

    def __init__(self, current: ClientRound) -> None:
        self._round = current
        self._today = current.started_at.date()
        self._valued_days: dict[int, int] = {}
        with current.run.read() as db:
            self._days = reading.trading_days(db, self._today)
            self._retry_from = self._today - timedelta(days=RETRY_DAYS.read(db))
            self._closed_days = reading.closed_days(db, self._retry_from)
            self._first_days = reading.first_holding_days(db)
            states = db.execute(
                select(*totals_state.c["client_id", "watermark", "prices_checked_at"])
            )
            self._states = {id_: (watermark, checked_at) for id_, watermark, checked_at in states}

    def perform(self) -> dict[int, int]:
        """Returns how many days were valued for each client that has ever held a security."""
        starts = self._starts()
        by_start = defaultdict(list)
        for client_id, start in starts.items():
            if start is None:
                self._round.attempt([client_id], self._value_anew)
            else:
                by_start[start].append(client_id)
        for start, client_ids in sorted(by_start.items()):
            days = self._days[self._days >= np.datetime64(start)]
            size = min(max(DAYS_PER_TRANSACTION // max(len(days), 1), 1), CLIENTS_PER_TRANSACTION)
            for batch in batches(client_ids, size):
                self._round.attempt(batch, partial(self._value, days, start))
        return self._valued_days

    def _starts(self) -> dict[int, date | None]:
        """From when each client is out of date; None if its very first day may have moved."""
        starts = dict.fromkeys(self._round.client_ids, date.min)
        by_scan = defaultdict(list)
        for client_id in starts:
            watermark, checked_at = self._states.get(client_id, (date.min, None))
            if checked_at is not None:
                starts[client_id] = watermark
                by_scan[checked_at].append(client_id)
        with self._round.run.read() as db:
            for checked_at, client_ids in by_scan.items():
                for client_id, day in self._changed_prices(db, client_ids, checked_at):
                    starts[client_id] = min(starts[client_id], day)
        return {
            client_id: start if start > self._first_days.get(client_id, date.max) else None
            for client_id, start in starts.items()
        }

    def _changed_prices(
        self, db: Connection, client_ids: list[int], since: datetime
    ) -> Iterator[tuple[int, date]]:
        """Days on which a close that a client needs was written after `since`."""
        changed = select(price.c.instrument_id, price.c.day).where(price.c.changed_at > since)
        changes = columns.read(db, changed)
        if not len(changes):
            return
        first_change = changes["day"].min().item()
        # Nothing is to be learnt from a change that lies beyond the watermark anyway.
        concerned = [id_ for id_ in client_ids if self._states[id_][0] > first_change]
        for batch in batches(concerned, CLIENTS_PER_TRANSACTION):
            accounts = reading.accounts_of(db, batch)
            balances, _deposits, positions = reading.stored_holdings(db, accounts, first_change)
            securities = reading.existing_securities(db, positions["security_id"])
            positions = positions[np.isin(positions["security_id"], securities["id"])]
            pairs = self._round.market.pairs
            needs = [(positions, positions["security_id"])] + [
                (rows, valuation.pair_ids(rows, accounts, securities, pairs, scope))
                for rows in (balances, positions)
                for scope in SCOPES
            ]
            for rows, instrument_ids in needs:
                days = gaps.first_changes(rows, instrument_ids, changes)
                owners = by_id(accounts, rows["account_id"][days != OPEN])["client_id"]
                yield from _earliest(owners, days[days != OPEN]).items()

    def _value_anew(self, client_ids: Sequence[int]) -> None:
        (client_id,) = client_ids
        if client_id in self._first_days:
            days = days_from_start(self._days, self._first_days[client_id])
            self._value(days, date.min, client_ids)
            return
        with self._round.run.read() as db:
            left_over = db.scalar(select(daily_total.c.id).filter_by(client_id=client_id).limit(1))
        if left_over is not None or client_id in self._states:
            with self._round.writing(client_ids) as (db, unchanged):
                _delete(db, unchanged, date.min)

    def _value(self, days: Array, start: date, client_ids: Sequence[int]) -> None:
        """Replace the totals from `start` on with those of `days`."""
        totals: Rows[Owners] | None = None
        watermarks = dict.fromkeys(client_ids, start)
        if len(days):
            with self._round.run.read() as db:
                accounts = reading.accounts_of(db, client_ids)
                inputs = reading.valuation_inputs(db, accounts, days, self._round.market)
                inputs.quotes.withhold(days, held_splits.unvalued(db))
            totals = valuation.daily_totals(inputs)
            watermarks = dict.fromkeys(client_ids, days[-1].item() + timedelta(days=1))
            watermarks |= self._recent_gaps(inputs)

        checked_at = self._round.started_at - SCAN_OVERLAP
        with self._round.writing(client_ids) as (db, unchanged):
            if not unchanged:
                return
            _delete(db, unchanged, start)
            db.execute(
                insert(totals_state),
                [
                    {
                        "client_id": id_,
                        "watermark": watermarks[id_],
                        "prices_checked_at": checked_at,
                    }
                    for id_ in unchanged
                ],
            )
            self._valued_days |= dict.fromkeys(unchanged, 0)
            if totals is not None:
                totals = totals.compress(np.isin(totals["client_id"], unchanged))
                columns.write(db, daily_total, totals)
                valued = totals["client_id"][totals["portfolio_id"] == NO_ID]
                self._valued_days |= Counter(valued.tolist())

    def _recent_gaps(self, inputs: valuation.ValuationInputs) -> dict[int, date]:
        recent = inputs.since(self._retry_from)
        absent = gaps.absences(recent, self._closed_days, CLIENT_SCOPE, self._today)
        retried = absent[np.isin(absent["reason"], gaps.GAPS)]
        return _earliest(retried["client_id"], retried["day"])


def _delete(db: Connection, client_ids: list[int], since: date) -> None:
    theirs = daily_total.c.client_id.in_(client_ids)
    db.execute(delete(daily_total).where(theirs, daily_total.c.day >= since))
    db.execute(delete(totals_state).where(totals_state.c.client_id.in_(client_ids)))


def _earliest(client_ids: Array, days: Array) -> dict[int, date]:
    order = np.argsort(days)
    owners, first = np.unique(client_ids[order], return_index=True)
    return dict(zip(owners.tolist(), days[order][first].tolist(), strict=True))
