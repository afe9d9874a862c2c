"""The history of what people changed. An import keeps it."""

from datetime import datetime

from sqlalchemy import Column, Index, TypedColumns

from gtdesk.store.schema.base import Origin, instant, reference, serial, table, text


class _Change(TypedColumns):
    id = serial("id")
    made_at: Column[datetime] = instant("made_at")
    user: Column[str] = text("nickname")
    login: Column[str] = text("login")  # account@computer
    session: Column[str] = text("session")
    label: Column[str] = text("label")  # in English; it is translated when it is shown
    subject: Column[str] = text("subject")
    action: Column[int]
    original_id: Column[int | None]  # of an undo or redo
    is_undone: Column[bool] = Column(default=False)
    is_final: Column[bool]


change = table("desk_change", _Change, Index("ix_change_made", "made_at"), origin=Origin.OWN)


class _ChangedRow(TypedColumns):
    """`before` and `after` are JSON objects by column name, or NULL where there was no row."""

    change_id: Column[int] = reference("change_id", change.c.id, cascade=True, primary_key=True)
    number: Column[int] = Column(primary_key=True, autoincrement=False)
    table_name: Column[str] = text("table_name")
    before: Column[str | None] = text("row_before")
    after: Column[str | None] = text("row_after")


changed_row = table("desk_change_row", _ChangedRow, origin=Origin.OWN)
