"""The tasks that fill user-defined fields. They import their subject only when they run."""

from datetime import timedelta

from sqlalchemy import ColumnElement, func, select

from gtdesk.fields.codes import FillSource
from gtdesk.i18n import N_, _, counted
from gtdesk.queue import Duplicates, Link, Priority, Queue, Run, Schedule, TaskId, task_type
from gtdesk.queue.entities import CLIENT, FIELD, entity_named
from gtdesk.settings import IS_IMPORTED_COPY
from gtdesk.store.schema.fields import security_field
from gtdesk.store.schema.tasks import task

TIMEOUT = timedelta(minutes=30)
SHOW_FIELDS = Link(N_("Show fields"), "data", "fields")


def _is_for_a_field() -> ColumnElement[bool]:
    return func.lower(func.coalesce(task.c.entity, "")) == FIELD.name.lower()


def _looks_nothing_up() -> ColumnElement[bool]:
    is_lookup = select(security_field).where(
        security_field.c.id == task.c.entity_id, security_field.c.source == FillSource.LOOKUP.value
    )
    return ~(_is_for_a_field() & is_lookup.exists())


@task_type(
    TaskId.FILL_FIELDS,
    title=N_("Fill user-defined fields"),
    description=N_(
        "Fills one field from its template or lookup. Without a field it renews the general fields"
        " and queues a run for each field that is filled automatically."
    ),
    entities=(None, FIELD),
    priority=Priority.VERY_LOW,
    schedule=Schedule("10 15 * * *"),
    timeout=TIMEOUT,
    interruptible=True,
    duplicates=Duplicates.ONE_WAITING,
    needs_network=True,
    runs_offline_if=_looks_nothing_up,
    outcome=SHOW_FIELDS,
)
def FILL_FIELDS(run: Run) -> str:
    from gtdesk.fields import filling

    if entity_named(run.task.entity) is FIELD:
        return filling.fill(run, run.task.entity_id)
    return _daily_run(run)


@task_type(
    TaskId.PROPOSE_VALUES,
    title=N_("Language-model proposals"),
    description=N_(
        "Lets a language model propose values, in a run of its own for each field that has a fill"
        " period. Every request may cost money."
    ),
    queue=Queue.LANGUAGE_MODEL,
    entities=(None, CLIENT),  # a run for one field is its owner's to ask for
    priority=Priority.VERY_LOW,
    timeout=TIMEOUT,
    interruptible=True,
    duplicates=Duplicates.ONE_WAITING,
    needs_network=True,
    runs_offline_if=lambda: ~_is_for_a_field(),
    outcome=SHOW_FIELDS,
)
def PROPOSE_VALUES(run: Run) -> str:
    if entity_named(run.task.entity) is not FIELD:
        return _queue_periodic_runs(run, run.task.entity_id)
    from gtdesk.fields import proposing

    return proposing.propose(run, run.task.entity_id)


def _daily_run(run: Run) -> str:
    from gtdesk.fields import definitions, general, limits

    parts = [general.refresh(run)]
    with run.write() as db:
        fields = definitions.filled_by(db, FillSource.TEMPLATE, FillSource.LOOKUP)
        for field in fields:
            run.follow_up(db, FILL_FIELDS, FIELD, field.id, priority=Priority.LOW)
        parts.append(counted("{n} field queued", "{n} fields queued", len(fields)))
        if IS_IMPORTED_COPY.read(db):
            parts.append(_("periodic language-model runs are off in this copy"))
        else:
            run.follow_up(db, PROPOSE_VALUES)
        limits.purge_log(db)
    return ", ".join(parts)


def _queue_periodic_runs(run: Run, client_id: int | None) -> str:
    from gtdesk.fields import definitions, keys

    with run.read() as db:
        periodic = [
            (field, keys.switched_on(db, field.client_id))
            for field in definitions.filled_by(db, FillSource.MODEL)
            if field.definition.period_months is not None and client_id in (None, field.client_id)
        ]
    with_key = []
    for field, its_keys in periodic:
        if keys.usable(its_keys, run.store_name):
            with_key.append(field)
        else:
            run.log(f"{field.name} ({field.owner_name}): {keys.none_usable(its_keys)}")
    with run.write() as db:
        for field in with_key:
            run.follow_up(db, PROPOSE_VALUES, FIELD, field.id)
    result = counted("{n} field queued", "{n} fields queued", len(with_key))
    if without := len(periodic) - len(with_key):
        return f"{result}, {counted('{n} field lacks a key', '{n} fields lack a key', without)}"
    return result
