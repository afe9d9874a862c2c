"""Decides which clients are demo accounts, and gives each a fresh copy of its source."""

import re
from collections.abc import Callable, Iterator
from dataclasses import dataclass

from sqlalchemy import Connection, select

from gtdesk.demos.copying import copy_client
from gtdesk.demos.settings import LANGUAGES
from gtdesk.i18n import _, counted
from gtdesk.ledger import invalidation
from gtdesk.ledger.rebuilding import replay
from gtdesk.queue import Run
from gtdesk.queue.entities import CLIENT
from gtdesk.store.schema.clients import client_access
from gtdesk.store.schema.users import user
from gtdesk.users.administrators import is_administrator


@dataclass(frozen=True)
class Candidate:
    """A client with a user who matches a pattern. It is copied to unless there is an objection."""

    client_id: int
    name: str
    source_id: int
    objection: str | None


def refresh(run: Run, follow_up: Callable[[Connection, int], object]) -> str:
    """Each copy is one transaction, in which `follow_up` is called with the client."""
    with run.read() as db:
        candidates = list(candidates_in(db))
    copied = 0
    for done, candidate in enumerate(candidates):
        run.progress(done, len(candidates), candidate.name)
        if candidate.objection:
            run.log(candidate.objection.format(client=candidate.name))
            continue
        with run.write() as db:
            if candidate in candidates_in(db):  # users and settings may have changed meanwhile
                copy_client(db, candidate.source_id, candidate.client_id)
                # A check that runs before the follow-up must not find the holdings missing.
                replay(db, candidate.client_id)
                invalidation.outdate_totals(db, candidate.client_id)
                follow_up(db, candidate.client_id)
                copied += 1
    if not candidates:
        return _("There are no demo accounts")
    result = counted("{n} demo account refreshed", "{n} demo accounts refreshed", copied)
    if left := len(candidates) - copied:
        return f"{result}, {counted('{n} client left alone', '{n} clients left alone', left)}"
    return result


def candidates_in(db: Connection) -> Iterator[Candidate]:
    languages = [(pattern.read(db), source.read(db)) for pattern, source in LANGUAGES]
    people = db.execute(select(user.c.id, user.c.client_id, user.c.email)).all()
    sources_of = {
        id_: {source for pattern, source in languages if email and re.fullmatch(pattern, email)}
        for id_, _client_id, email in people
    }
    names = CLIENT.names(db)
    matched = {client_id for id_, client_id, _email in people if client_id and sources_of[id_]}
    for client_id in sorted(matched):
        own = [person.id for person in people if person.client_id == client_id]
        guests = db.scalars(select(client_access.c.user_id).filter_by(client_id=client_id))
        source_id, *other_sources = set().union(*(sources_of[id_] for id_ in own))
        objection = None
        if any(client_id == source for _pattern, source in languages):
            objection = _("{client} is left alone: it is a source.")
        elif any(is_administrator(db, id_) for id_ in own):
            objection = _("{client} is left alone: it belongs to an administrator.")
        elif not all(sources_of.get(id_) for id_ in (*own, *guests)):
            objection = _("{client} is left alone: one of its users is no demo account.")
        elif other_sources:
            objection = _("{client} is left alone: it matches both patterns.")
        elif source_id not in names:
            objection = _("{client} is left alone: its source client does not exist.")
        yield Candidate(client_id, names[client_id], source_id, objection)
