"""The script that gives GT Desk an account on a server. The wizard and the docs both show it."""

from collections.abc import Iterator
from typing import Any

from pymysql.constants import ER
from sqlalchemy import Table

from gtdesk.abilities import Ability
from gtdesk.attached import grants, limits, mirroring
from gtdesk.store.schema import actions, fields, gtnet_messages
from gtdesk.store.schema.flyway import gt_migration
from gtdesk.store.schema.settings import parameter
from gtdesk.store.schema.tasks import task

ANYWHERE = "%"

_PURPOSES = {
    Ability.PRICES: "Prices and calendars, for Problems",
    Ability.MESSAGES: "The administrator's messages. This shows everyone's.",
    Ability.ORDERS: "Standing orders, for Problems",
    Ability.HOLDINGS: "Holdings. This shows every client's transactions.",
    Ability.DAILY_TOTALS: "Daily values",
    Ability.GTNET: "GTNet",
}
# No ability depends on these, but they are read where they can be.
_OPTIONAL: tuple[Table[Any], ...] = (
    fields.fill,
    gtnet_messages.maintenance,
    actions.security_action,
)


def script(
    database: str, user: str, password: str, *, host: str = ANYWHERE, manages_tasks: bool
) -> str:
    """For MariaDB's root. It fits every version of GT, and can be run again after an update.

    The version cannot be read before there is an account, so the server itself skips what it lacks.
    """
    account = f"{_quoted(user)}@{_quoted(host)}"
    rights = "SELECT, INSERT, DELETE" if manages_tasks else "SELECT"
    skipped = f"{ER.NO_SUCH_TABLE}, {ER.BAD_FIELD_ERROR}"
    lines = [
        f"USE {grants.quoted_name(database)};",
        f"CREATE USER IF NOT EXISTS {account} IDENTIFIED BY {_quoted(password)};",
        f"GRANT {rights} ON {task.name} TO {account};",
        "DELIMITER //",
        "BEGIN NOT ATOMIC",
        "  -- Skip the tables and columns that this version of GT lacks.",
        f"  DECLARE CONTINUE HANDLER FOR {skipped} BEGIN END;",
        *(f"  {line}" for line in _reading(account)),
        "END //",
        "DELIMITER ;",
    ]
    return "\n".join(lines) + "\n"


def _reading(account: str) -> Iterator[str]:
    groups = {"GT's version, and names": {gt_migration, parameter, *mirroring.NAMED}}
    for ability, tables in limits.NEEDED.items():
        if ability is not Ability.COPY:
            groups[_PURPOSES.get(ability, ability.name.capitalize())] = set(tables)
    groups["Further details"] = set(_OPTIONAL)
    granted: set[Table[Any]] = {task}
    for purpose, wanted in groups.items():
        if new := wanted - granted:
            yield f"-- {purpose}"
            yield from grants.statements(account, new, with_later_columns=True)
            granted |= new


def _quoted(text: str) -> str:
    return "'{}'".format(text.replace("\\", "\\\\").replace("'", "''"))
