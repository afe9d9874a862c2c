"""Acts in GTNet. What calls a peer blocks until it has answered, and is refused offline.

The protocol is slow to import, so each operation imports what it needs.
"""

from collections.abc import Collection, Mapping, Sequence
from datetime import date, datetime

from sqlalchemy import Connection

from gtdesk.desk import gateway, gtnet_views
from gtdesk.desk.desk import Desk
from gtdesk.desk.gateway import Seen
from gtdesk.errors import DeskError
from gtdesk.gtnet import own, peers, quotas, switches, tokens
from gtdesk.gtnet.codes import ExchangeKind
from gtdesk.gtnet.own import Setup
from gtdesk.i18n import N_, _
from gtdesk.store import ReadOnlyStore, Store
from gtdesk.tasks import gtnet as tasks
from gtdesk.tasks.gtnet import QueuedFollowUps


def setup(desk: Desk) -> Setup:
    with desk.store.read() as db:
        return own.setup_of(db)


def set_up(desk: Desk, wanted: Setup, *, seen: Seen[Setup] | None = None) -> None:
    with gateway.change(desk, N_("Set up GTNet"), is_final=True) as db:
        if seen:
            seen.check(own.setup_of(db))
        before = own.setup_of(db)
        own.set_up(db, wanted)
        has_changed = own.setup_of(db).published != before.published
        if has_changed and _has_peers_to_tell(db):
            tasks.queue(db, tasks.BROADCAST_SETTINGS, _("GTNet settings changed"))


def peer_at(desk: Desk, address: str) -> int:
    with desk.store.read() as db:
        if (peer_id := peers.id_at(db, address)) is None:
            raise DeskError(_("{address} is not in the list of peers.").format(address=address))
        return peer_id


def save_peer(
    desk: Desk,
    peer_id: int | None,
    address: str,
    *,
    allows_http: bool = False,
    timeout: int | None = None,
    seen: Seen[tuple[str, int | None, bool]] | None = None,
) -> int:
    """Without an id, a new peer is admitted."""
    label = N_("Add peer") if peer_id is None else N_("Edit peer")
    with gateway.change(desk, label, address, is_final=True) as db:
        if seen and peer_id:
            seen.check(peers.edited_values(db, peer_id))
        if not own.has_entry(db):
            raise DeskError(_("GTNet is off: set it up first."))
        return peers.save(db, peer_id, address, allows_http=allows_http, timeout=timeout)


def delete_peer(desk: Desk, peer_id: int) -> None:
    from gtdesk.gtnet import outbox

    with gateway.change(desk, N_("Delete peer"), is_final=True) as db:
        outbox.forget_target(db, peer_id)
        peers.remove(db, peer_id)


def allow_new_handshake(desk: Desk, peer_id: int) -> None:
    """Discards the peer's tokens. Its grants and open attempts wait for the new handshake."""
    with gateway.change(
        desk, N_("Allow new handshake"), _address(desk, peer_id), is_final=True
    ) as db:
        tokens.discard(db, peers.by_id(db, peer_id).id)


def unblock(desk: Desk, peer_id: int) -> None:
    with gateway.change(desk, N_("Unblock peer"), _address(desk, peer_id)) as db:
        quotas.forgive(db, peers.by_id(db, peer_id).id)


def keep_in_service(desk: Desk, peer_id: int) -> None:
    """Remove a peer's closing date, and put it back in service if that day has come."""
    from gtdesk.gtnet import announcements

    with gateway.change(
        desk, N_("Keep peer in service"), _address(desk, peer_id), is_final=True
    ) as db:
        announcements.keep_in_service(db, peers.by_id(db, peer_id).id)
        if own.is_on(db):
            tasks.queue(db, tasks.CHECK_STATUS, _("Peer kept in service"))


def remove_window(desk: Desk, window_id: int) -> None:
    """Forget maintenance that a peer has announced."""
    from gtdesk.gtnet import announcements

    with gateway.change(desk, N_("Remove maintenance window"), is_final=True) as db:
        announcements.remove_window(db, window_id)


def set_terms(
    desk: Desk,
    peer_id: int,
    kind: ExchangeKind,
    *,
    priority: int,
    logs_supplier: bool,
    logs_consumer: bool,
    seen: Seen[tuple[int, bool, bool]] | None = None,
) -> None:
    peers.check_range(_("Priority"), priority, peers.PRIORITIES)
    logs = {"supplier_log": int(logs_supplier), "consumer_log": int(logs_consumer)}
    with gateway.change(desk, N_("Edit terms of a peer"), _address(desk, peer_id)) as db:
        if seen:
            seen.check(peers.terms_of(db, peer_id, kind))
        peers.save_terms(db, peers.by_id(db, peer_id).id, kind, priority=priority, **logs)


def instruments_named(desk: Desk, names: Collection[str]) -> set[int]:
    """A name is an ISIN, a pair such as EUR/CHF, or `all`."""
    rows = [*gtnet_views.securities(desk), *gtnet_views.currency_pairs(desk)]
    ids = set()
    for name in names:
        found = [row.id for row in rows if name.upper() in ("ALL", row.isin or row.name)]
        if not found:
            raise DeskError(
                _("No instrument that can be shared is named {name}.").format(name=name)
            )
        ids.update(found)
    return ids


def set_switches(desk: Desk, instrument_ids: Collection[int], states: Mapping[str, bool]) -> int:
    """Returns how many instruments have changed."""
    with gateway.change(desk, N_("Change GTNet switches"), is_final=True) as db:
        changed = switches.set_switches(db, instrument_ids, states)
        if changed and _has_peers_to_tell(db):
            tasks.queue_sync(db, _("Exchange switches changed"))
    return changed


def shake_hands(desk: Desk, peer_id: int) -> None:
    from gtdesk.gtnet import handshakes

    handshakes.shake_hands(online_store(desk), peer_id, QueuedFollowUps())
    gateway.note(desk, N_("Handshake"), _address(desk, peer_id))


def refresh_tokens(desk: Desk, peer_id: int) -> None:
    from gtdesk.gtnet import handshakes

    handshakes.refresh_tokens(online_store(desk), peer_id)
    gateway.note(desk, N_("Refresh tokens"), _address(desk, peer_id))


def check_status(desk: Desk, peer_ids: Collection[int]) -> list[str]:
    """Returns a line for each peer. On a GT server this may raise `LoginNeeded`."""
    return desk.installation.gtnet.check_peers(desk, peer_ids)


def request_data(
    desk: Desk, peer_id: int, kinds: Sequence[ExchangeKind], text: str | None = None
) -> str:
    """Returns what came of it, in a sentence, as do `answer_request` and `revoke`."""
    from gtdesk.gtnet import grants

    is_agreed = grants.request(online_store(desk), peer_id, kinds, text, QueuedFollowUps())
    gateway.note(desk, N_("Request an exchange"), _address(desk, peer_id))
    return _("The exchange is agreed.") if is_agreed else _("The peer’s administrator will decide.")


def answer_request(
    desk: Desk, message_id: int, *, accept: bool, text: str | None = None, wait_days: int = 0
) -> str:
    from gtdesk.gtnet import grants

    problem = grants.answer(
        online_store(desk),
        message_id,
        QueuedFollowUps(),
        accept=accept,
        text=text,
        wait_days=wait_days,
    )
    gateway.note(desk, N_("Accept an exchange") if accept else N_("Reject an exchange"))
    decision = _("The exchange is agreed.") if accept else _("The request is rejected.")
    return _with_problem(decision, problem)


def revoke(desk: Desk, peer_id: int, kinds: Sequence[ExchangeKind], text: str | None = None) -> str:
    from gtdesk.gtnet import grants

    problem = grants.revoke(online_store(desk), peer_id, kinds, text)
    gateway.note(desk, N_("Revoke an exchange"), _address(desk, peer_id))
    return _with_problem(_("The exchange has ended."), problem)


def announce_maintenance(
    desk: Desk, starts_at: datetime, ends_at: datetime, text: str | None = None
) -> int:
    from gtdesk.gtnet import outbox

    with gateway.change(desk, N_("Announce maintenance"), is_final=True) as db:
        message_id = outbox.announce_maintenance(db, starts_at, ends_at, text)
        tasks.queue_deliveries(db, _("Maintenance announced"))
    return message_id


def announce_discontinuation(desk: Desk, day: date, text: str | None = None) -> int:
    from gtdesk.gtnet import outbox

    with gateway.change(desk, N_("Announce discontinuation"), is_final=True) as db:
        message_id = outbox.announce_discontinuation(db, day, text)
        tasks.queue_deliveries(db, _("Discontinuation announced"))
    return message_id


def cancel_announcement(desk: Desk, message_id: int) -> None:
    from gtdesk.gtnet import outbox

    with gateway.change(desk, N_("Withdraw announcement"), is_final=True) as db:
        outbox.cancel(db, message_id)
        tasks.queue_deliveries(db, _("Announcement cancelled"))


def send_message(
    desk: Desk, peer_ids: Collection[int], text: str, *, admins_only: bool = True
) -> None:
    from gtdesk.gtnet import outbox

    with gateway.change(desk, N_("Message to peers"), is_final=True) as db:
        outbox.write_to(db, peer_ids, text, admins_only=admins_only)
        tasks.queue(db, tasks.DELIVER_ADMIN_MESSAGES, _("Message to peers"))


def reply(desk: Desk, message_id: int, text: str) -> None:
    from gtdesk.gtnet import outbox

    with gateway.change(desk, N_("Reply to a peer"), is_final=True) as db:
        outbox.reply(db, message_id, text)
        tasks.queue(db, tasks.DELIVER_ADMIN_MESSAGES, _("Reply to a peer"))


def retry_now(desk: Desk) -> None:
    """Have all open attempts tried, without waiting for the schedule."""
    with gateway.change(desk, N_("Retry deliveries"), is_final=True) as db:
        own.require_on(db)
        tasks.queue_deliveries(db, _("Retry now"))


def mark_read(desk: Desk, message_ids: Collection[int]) -> None:
    from gtdesk.gtnet import journal

    with desk.store.write() as db:
        journal.mark_read(db, message_ids)


def delete_messages(desk: Desk, message_ids: Collection[int]) -> None:
    from gtdesk.gtnet import retention

    with gateway.change(desk, N_("Delete GTNet message")) as db:
        retention.delete_threads(db, message_ids)


def _address(desk: Desk, peer_id: int) -> str:
    with desk.store.read() as db:
        return peers.by_id(db, peer_id).address


def _has_peers_to_tell(db: Connection) -> bool:
    return own.is_on(db) and any(peer.gets_broadcasts for peer in peers.every_peer(db))


def online_store(desk: Desk) -> Store:
    if not desk.can_write:
        raise ReadOnlyStore
    if desk.offline:
        raise DeskError(_("This desk works offline, so it calls no peer."))
    return desk.store


def _with_problem(decision: str, problem: str | None) -> str:
    if problem is None:
        return decision
    return _("{decision} The peer could not be told: {problem}").format(
        decision=decision, problem=problem
    )
