"""Lists and edits asset classes."""

from collections.abc import Iterable

from gtdesk.desk import gateway
from gtdesk.desk.desk import Desk
from gtdesk.desk.gateway import Seen
from gtdesk.i18n import N_
from gtdesk.market import asset_classes
from gtdesk.market.asset_classes import AssetClass


def listed(desk: Desk) -> list[AssetClass]:
    with desk.store.read() as db:
        classes = asset_classes.all_classes(db).values()
    return sorted(classes, key=lambda each: (each.category, each.name, each.instrument_kind))


def save(desk: Desk, edited: AssetClass, *, seen: Seen[AssetClass | None] | None = None) -> int:
    label = N_("New asset class") if edited.id is None else N_("Edit asset class")
    with gateway.change(desk, label, edited.title) as db:
        if seen and edited.id:
            seen.check(asset_classes.all_classes(db).get(edited.id))
        return asset_classes.save_class(db, edited)


def delete(desk: Desk, classes: Iterable[AssetClass]) -> None:
    with gateway.change(desk, N_("Delete asset class")) as db:
        for each in classes:
            asset_classes.delete_class(db, each.id or 0)
