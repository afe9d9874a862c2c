"""What runs have asked of language models."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection, func, select

from gtdesk.store.schema.language_models import model_request, task_request


@dataclass(frozen=True)
class ModelUse:
    models: tuple[tuple[str, str], ...] = ()  # provider and model, in the order of first use
    requests: int = 0
    input_tokens: int = 0
    output_tokens: int = 0


def of_tasks(db: Connection, task_ids: Collection[int]) -> dict[int, ModelUse]:
    """The use by task id. Tasks that have sent nothing are left out."""
    if not task_ids:
        return {}
    group = (task_request.c.task_id, model_request.c.provider, model_request.c.model)
    sums = db.execute(
        select(
            *group,
            func.count(),
            func.sum(model_request.c.input_tokens),
            func.sum(model_request.c.output_tokens),
        )
        .join_from(task_request, model_request)
        .where(task_request.c.task_id.between(min(task_ids), max(task_ids)))
        .group_by(*group)
        .order_by(func.min(model_request.c.id))
    )
    uses: dict[int, ModelUse] = {}
    for task_id, provider, model, requests, taken, given in sums:
        so_far = uses.get(task_id, ModelUse())
        uses[task_id] = ModelUse(
            (*so_far.models, (provider, model)),
            so_far.requests + requests,
            so_far.input_tokens + (taken or 0),
            so_far.output_tokens + (given or 0),
        )
    return uses
