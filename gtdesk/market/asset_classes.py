"""Asset classes: a category, a kind of instrument, and a name in each language."""

from typing import NamedTuple

from sqlalchemy import Connection, delete, func, insert, select, update

from gtdesk.errors import DeskError
from gtdesk.i18n import _, language
from gtdesk.market.codes import MARGIN_KINDS, Category, InstrumentKind
from gtdesk.store.references import delete_unused
from gtdesk.store.schema.market import asset_class, label, label_text, security


class AssetClass(NamedTuple):
    category: Category
    instrument_kind: InstrumentKind
    english: str
    german: str
    id: int | None = None

    @property
    def name(self) -> str:
        return (self.german or self.english) if language() == "de" else self.english or self.german

    @property
    def title(self) -> str:
        return f"{self.category.label} / {self.name} / {self.instrument_kind.label}"

    @property
    def is_margin(self) -> bool:
        return self.instrument_kind in MARGIN_KINDS


_WORLD = ("World", "Welt")

COMMON = (
    AssetClass(Category.EQUITIES, InstrumentKind.DIRECT, *_WORLD),
    AssetClass(Category.EQUITIES, InstrumentKind.ETF, *_WORLD),
    AssetClass(Category.EQUITIES, InstrumentKind.MUTUAL_FUND, *_WORLD),
    AssetClass(Category.EQUITIES, InstrumentKind.CFD, *_WORLD),
    AssetClass(Category.EQUITIES, InstrumentKind.INDEX, *_WORLD),
    AssetClass(Category.FIXED_INCOME, InstrumentKind.DIRECT, *_WORLD),
    AssetClass(Category.FIXED_INCOME, InstrumentKind.ETF, *_WORLD),
    AssetClass(Category.MONEY_MARKET, InstrumentKind.ETF, *_WORLD),
    AssetClass(Category.COMMODITIES, InstrumentKind.ETF, "Precious metals", "Edelmetalle"),
    AssetClass(Category.REAL_ESTATE, InstrumentKind.MUTUAL_FUND, *_WORLD),
    AssetClass(Category.MULTI_ASSET, InstrumentKind.MUTUAL_FUND, *_WORLD),
    AssetClass(Category.CURRENCY_PAIR, InstrumentKind.FOREX, "Major currencies", "Hauptwährungen"),
)


def seed_asset_classes(db: Connection) -> None:
    """Add the common asset classes, unless the store has any asset class already."""
    if db.execute(select(asset_class.c.id).limit(1)).first() is None:
        for each in COMMON:
            _write(db, each)


def all_classes(db: Connection) -> dict[int, AssetClass]:
    names = {(row.label_id, row.language): row.wording for row in db.execute(_NAMES)}
    rows = db.execute(select(*asset_class.c["id", "category", "instrument_kind", "label_id"]))
    return {
        id_: AssetClass(
            Category(category),
            InstrumentKind(kind),
            names.get((label_id, "en"), ""),
            names.get((label_id, "de"), ""),
            id_,
        )
        for id_, category, kind, label_id in rows
    }


def save_class(db: Connection, edited: AssetClass) -> int:
    """Add it, or change the one with its id."""
    others = all_classes(db)
    if edited.id is not None:
        if (former := others.pop(edited.id, None)) is None:
            raise DeskError(_("This asset class no longer exists."))
        members = select(func.count()).where(security.c.asset_class_id == edited.id)
        if former.is_margin != edited.is_margin and db.scalar(members):
            raise DeskError(
                _("An asset class with securities cannot change to or from a margin instrument.")
            )
    if any(other.title.casefold() == edited.title.casefold() for other in others.values()):
        raise DeskError(_("This asset class exists already."))
    return _write(db, edited)


def delete_class(db: Connection, class_id: int) -> None:
    if doomed := all_classes(db).get(class_id):
        label_id = db.scalar(select(asset_class.c.label_id).filter_by(id=class_id))
        delete_unused(db, asset_class, class_id, doomed.title)
        db.execute(delete(label).filter_by(id=label_id))


_NAMES = select(label_text.c.label_id, label_text.c.language, label_text.c.wording)


def _write(db: Connection, saved: AssetClass) -> int:
    codes = {"category": int(saved.category), "instrument_kind": int(saved.instrument_kind)}
    if saved.id is None:
        label_id = db.scalars(insert(label).returning(label.c.id)).one()
        added = insert(asset_class).values(**codes, label_id=label_id)
        class_id: int = db.scalars(added.returning(asset_class.c.id)).one()
    else:
        class_id = saved.id
        changed = update(asset_class).filter_by(id=class_id).values(codes)
        label_id = db.scalars(changed.returning(asset_class.c.label_id)).one()
    for code, wording in (("en", saved.english), ("de", saved.german or saved.english)):
        db.execute(delete(label_text).filter_by(label_id=label_id, language=code))
        db.execute(insert(label_text).values(label_id=label_id, language=code, wording=wording))
    return class_id
