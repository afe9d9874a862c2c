"""The columns of the Language-model monitor, which also tell what a run has cost."""

from collections.abc import Callable
from dataclasses import replace

from gtdesk.fields.providers import provider_named
from gtdesk.gui.monitor.columns import TASK_COLUMNS
from gtdesk.gui.table import Column
from gtdesk.i18n import N_, _, counted, grouped
from gtdesk.queue.folding import Fold, unfolded
from gtdesk.queue.listing import TaskRow
from gtdesk.queue.model_use import ModelUse


def _models(row: TaskRow) -> str:
    used = row.model_use.models if row.model_use else ()
    return ", ".join(f"{_(provider_named(name).title)} · {model}" for name, model in used)


def _field(row: TaskRow) -> str:
    if isinstance(row, Fold):
        return counted("{n} run", "{n} runs", row.count)
    return row.object_label or _("All periodic fields")


def _total(row: TaskRow, of: Callable[[ModelUse], int]) -> int | None:
    uses = [each.model_use for each in unfolded([row]) if each.model_use]
    return sum(map(of, uses)) if uses else None


def _count(
    key: str, title: str, of: Callable[[ModelUse], int], *, hidden: bool = False
) -> Column[TaskRow]:
    return Column(
        key,
        title,
        lambda row: _total(row, of),
        text=lambda row: "" if (total := _total(row, of)) is None else grouped(total),
        width=80,
        numeric=True,
        sortable=False,
        hidden=hidden,
    )


_usual = {column.key: column for column in TASK_COLUMNS}
_own = [
    replace(
        _usual.pop("object"),
        title=N_("Field"),
        text=_field,
        width=180,
    ),
    replace(_usual.pop("type"), hidden=True),
    replace(_usual.pop("state"), width=150),
    Column("models", N_("Provider and model"), _models, width=190, sortable=False),
    _count("requests", N_("Requests"), lambda use: use.requests),
    _count("tokens", N_("Tokens"), lambda use: use.input_tokens + use.output_tokens),
    _count("input_tokens", N_("Input tokens"), lambda use: use.input_tokens, hidden=True),
    _count("output_tokens", N_("Output tokens"), lambda use: use.output_tokens, hidden=True),
]
_usual["duration"] = replace(_usual["duration"], hidden=True)

MODEL_COLUMNS = [*_own, *_usual.values()]
