"""The log of requests, which is also what the daily limits count. Days are those of UTC."""

from datetime import UTC, datetime, time, timedelta

from sqlalchemy import ColumnElement, Connection, delete, func, insert, select, update

from gtdesk import clock
from gtdesk.errors import DeskError
from gtdesk.fields.codes import Purpose, RequestStatus
from gtdesk.fields.keys import ModelKey
from gtdesk.fields.settings import REQUEST_LOG_DAYS
from gtdesk.i18n import _, grouped
from gtdesk.store.schema.language_models import (
    MODEL_REQUESTS,
    limit,
    model_key,
    model_request,
    task_request,
)
from gtdesk.store.schema.users import user_role

DEFAULT_USER_LIMIT = 500


def count_request(
    db: Connection, key: ModelKey, user_id: int, purpose: Purpose, task_id: int | None
) -> int | None:
    """Log a request that is about to be sent, and return its id. None if the key may send no more.

    `db` is a write transaction. Writers take turns, so no other request is counted in between.
    """
    stored = db.execute(select(model_key).filter_by(id=key.id)).first()  # it may have been edited
    if stored is None or not (stored.active or purpose is Purpose.KEY_TEST):
        return None
    if stored.daily_limit is not None and used_by_key(db, key.id) >= stored.daily_limit:
        return None
    if used_by_user(db, user_id) >= (most := user_limit(db, user_id)):
        raise DeskError(
            _("The user’s daily limit of language-model requests ({limit}) is reached.").format(
                limit=grouped(most)
            )
        )
    logged = insert(model_request).values(
        user_id=user_id,
        key_id=key.id,
        sent_at=clock.now(),
        purpose=purpose.value,
        provider=key.provider.name,
        model=key.used_model,
        status=RequestStatus.SENT.value,
    )
    request_id = db.scalars(logged.returning(model_request.c.id)).one()
    if task_id is not None:
        db.execute(insert(task_request).values(request_id=request_id, task_id=task_id))
    return request_id


def settle(
    db: Connection, request_id: int, status: RequestStatus, tokens: tuple[int | None, int | None]
) -> None:
    settled = {"status": status.value, "input_tokens": tokens[0], "output_tokens": tokens[1]}
    db.execute(update(model_request).filter_by(id=request_id), settled)


def used_by_key(db: Connection, key_id: int) -> int:
    return _today(db, model_request.c.key_id == key_id)


def used_by_user(db: Connection, user_id: int) -> int:
    return _today(db, model_request.c.user_id == user_id)


def user_limit(db: Connection, user_id: int) -> int:
    """The user's own, else the most generous of the user's roles, else the one for everyone."""
    in_force = select(func.max(limit.c.most)).where(
        limit.c.subject == MODEL_REQUESTS,
        limit.c.valid_until.is_(None) | (limit.c.valid_until >= clock.today()),
    )
    roles = select(user_role.c.role_id).filter_by(user_id=user_id)
    for applies in (
        limit.c.user_id == user_id,
        limit.c.user_id.is_(None) & limit.c.role_id.in_(roles),
        limit.c.user_id.is_(None) & limit.c.role_id.is_(None),
    ):
        if (most := db.scalar(in_force.where(applies))) is not None:
            return most
    return DEFAULT_USER_LIMIT


def set_user_limit(db: Connection, user_id: int, most: int) -> None:
    if most < 0:
        raise DeskError(_("A limit cannot be negative."))
    db.execute(delete(limit).filter_by(subject=MODEL_REQUESTS, user_id=user_id))
    db.execute(insert(limit).values(subject=MODEL_REQUESTS, user_id=user_id, most=most))


def purge_log(db: Connection) -> None:
    kept_since = clock.now() - timedelta(days=REQUEST_LOG_DAYS.read(db))
    db.execute(delete(model_request).where(model_request.c.sent_at < kept_since))


def _today(db: Connection, whose: ColumnElement[bool]) -> int:
    midnight = datetime.combine(clock.today(), time(), UTC)
    return db.scalars(select(func.count()).where(whose, model_request.c.sent_at >= midnight)).one()
