"""The stored rule sets, and what each inherits."""

from collections.abc import Collection
from dataclasses import dataclass

from sqlalchemy import Connection, delete, insert, select, update

from gtdesk.calendars import naming
from gtdesk.calendars.rule_format import Malformed, parse
from gtdesk.calendars.rules import Rules
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.store.schema.calendars import exchange, rule_set

SHORTEST_NAME = 2


@dataclass(frozen=True)
class RuleSet:
    name: str
    text: str
    parent_id: int | None = None
    mic: str | None = None
    id: int | None = None  # None until it is saved


class StoredRuleSets:
    """All rule sets of a store, as they were when this was made."""

    def __init__(self, db: Connection) -> None:
        self.sets = {
            row.id: RuleSet(row.name, row.rules or "", row.parent_id, row.mic, row.id)
            for row in db.execute(select(rule_set).order_by(rule_set.c.name))
        }

    def rules(self, rule_set_id: int) -> Rules:
        """With all that the set inherits. A `DeskError` names the set that is at fault."""
        stored = self.sets[rule_set_id]
        return self._inheriting(_parsed(stored), stored)

    def rules_of_draft(self, draft: RuleSet) -> Rules:
        """Like `rules`, but the mistakes in the draft's own text raise `Malformed`."""
        return self._inheriting(parse(draft.text), draft)

    def family(self, rule_set_id: int) -> set[int]:
        """The set and all that extend it, directly or not."""
        found, generation = set[int](), {rule_set_id}
        while generation:
            found |= generation
            generation = {id_ for id_, each in self.sets.items() if each.parent_id in found} - found
        return found

    def _inheriting(self, rules: Rules, child: RuleSet) -> Rules:
        seen = {child.id}
        while child.parent_id is not None:
            if child.parent_id in seen:
                raise DeskError(_("The rule set {name} extends itself.").format(name=child.name))
            if child.parent_id not in self.sets:
                raise DeskError(_("The rule set to extend no longer exists."))
            child = self.sets[child.parent_id]
            seen.add(child.id)
            rules = rules.extending(_parsed(child))
        return rules


def save(db: Connection, draft: RuleSet) -> tuple[int, bool]:
    """Returns the set's id, and whether the rules or the parent of an existing set changed."""
    library = StoredRuleSets(db)
    if draft.id is not None and draft.id not in library.sets:
        raise DeskError(_("This rule set no longer exists."))
    rules = library.rules_of_draft(draft)
    has_contents = rules.rules or rules.open_dates or rules.additional_closures
    if draft.parent_id is None and not has_contents:
        raise DeskError(_("A rule set needs rules, dates or a set that it extends."))
    names = naming.checked(db, rule_set, draft.id, draft.name, draft.mic, shortest=SHORTEST_NAME)
    values = {**names, "rules": draft.text, "parent_id": draft.parent_id}
    if draft.id is None:
        return db.execute(insert(rule_set).returning(rule_set.c.id), values).scalar_one(), False
    db.execute(update(rule_set).filter_by(id=draft.id).values(values))
    before = library.sets[draft.id]
    is_reworded = before.text.strip() != draft.text.strip()
    return draft.id, is_reworded or before.parent_id != draft.parent_id


def remove(db: Connection, rule_set_ids: Collection[int]) -> None:
    """All or none. A parent can go together with its children."""
    if name := db.scalar(select(exchange.c.name).where(exchange.c.rule_set_id.in_(rule_set_ids))):
        raise DeskError(_("The stock exchange {name} uses this rule set.").format(name=name))
    staying = select(rule_set.c.name).where(rule_set.c.id.not_in(rule_set_ids))
    if name := db.scalar(staying.where(rule_set.c.parent_id.in_(rule_set_ids))):
        raise DeskError(_("The rule set {name} extends this one.").format(name=name))
    db.execute(delete(rule_set).where(rule_set.c.id.in_(rule_set_ids)))


def _parsed(stored: RuleSet) -> Rules:
    try:
        return parse(stored.text)
    except Malformed as error:
        raise DeskError(
            _("The rule set {name} is malformed. {problem}").format(name=stored.name, problem=error)
        ) from None
