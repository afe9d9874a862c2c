"""Replaces a shared store's tables within seconds, by loading large ones into shadow tables."""

from collections.abc import Iterable
from contextlib import suppress
from typing import Any

from sqlalchemy import Connection, MetaData, Row, Table, text
from sqlalchemy.exc import IntegrityError, OperationalError

from gtdesk.store.base import StoreUnavailable, driver_of
from gtdesk.store.bulk import advance_sequence, driver_errors, last_id
from gtdesk.store.copying import Replacement, copy_as_stored, is_large, replace_tables
from gtdesk.store.postgres import PostgresStore
from gtdesk.store.versions import VERSION_TABLE

PREFIX = "desk_aside_"  # the loading session's process id follows, which tells an abandoned table
LOCK_PATIENCE = "1500ms"  # a little more than it takes the server to call off an autovacuum

_ABANDONED = f"""
    SELECT oid::regclass::text FROM pg_class
    WHERE relkind = 'r' AND starts_with(relname, '{PREFIX}') AND pg_table_is_visible(oid)
      AND pg_has_role(relowner, 'USAGE') AND split_part(relname, '_', 3) NOT IN (
        SELECT pid::text FROM pg_stat_activity WHERE pid <> pg_backend_pid())"""
_MAY_ALTER = """
    SELECT bool_and(pg_has_role(relowner, 'USAGE') AND has_schema_privilege(relnamespace, 'CREATE'))
    FROM pg_class WHERE oid = ANY(CAST(:tables AS regclass[]))"""
# Somebody's view, policy or publication would stay with the former table.
_HAS_DEPENDANTS = """
    SELECT count(*) FROM pg_depend WHERE refobjid = CAST(:table AS regclass) AND classid NOT IN (
      'pg_class'::regclass, 'pg_type'::regclass, 'pg_attrdef'::regclass,
      'pg_constraint'::regclass, 'pg_trigger'::regclass)"""
_FOREIGN_KEYS = """
    SELECT conrelid::regclass::text, quote_ident(conname),
      replace(pg_get_constraintdef(oid), ' NOT VALID', '')
    FROM pg_constraint
    WHERE contype = 'f' AND ARRAY[conrelid, confrelid]::regclass[] && CAST(:tables AS regclass[])"""

# These queries write the statements that make the table `:shadow` like the one that it replaces.
_OLD = "CAST(:table AS regclass)"
_NEW = "CAST(:shadow AS text)"
_CREATE_INDEXES = f"""
    SELECT format('CREATE %s INDEX %s_%s ON %2$s %4$s', CASE WHEN indisunique THEN 'UNIQUE' END,
      {_NEW}, indexrelid, substring(pg_get_indexdef(indexrelid) FROM ' USING .*'))
    FROM pg_index WHERE indrelid = {_OLD}"""
_BEFORE_DROPPING = (
    f"""SELECT format('ALTER TABLE %s OWNER TO %s', {_NEW}, relowner::regrole)
    FROM pg_class WHERE oid = {_OLD}""",
    f"""SELECT format('ALTER SEQUENCE %s OWNED BY %s.%I', ids, {_NEW}, attname)
    FROM pg_attribute, pg_get_serial_sequence(attrelid::regclass::text, attname) ids
    WHERE attrelid = {_OLD} AND attnum > 0 AND NOT attisdropped AND ids IS NOT NULL""",
    f"""SELECT format('REVOKE ALL ON %s FROM %s', {_NEW}, coalesce(quote_ident(rolname), 'PUBLIC'))
    FROM pg_class c, aclexplode(relacl) LEFT JOIN pg_roles r ON r.oid = grantee
    WHERE c.oid = to_regclass({_NEW}) AND grantee <> relowner""",
    f"""SELECT format('GRANT %s %s ON %s TO %s %s', privilege_type, columns, {_NEW},
      coalesce(quote_ident(rolname), 'PUBLIC'), CASE WHEN is_grantable THEN 'WITH GRANT OPTION' END)
    FROM (SELECT '', relacl FROM pg_class WHERE oid = {_OLD} UNION ALL
          SELECT format('(%I)', attname), attacl FROM pg_attribute WHERE attrelid = {_OLD}
      ) rights(columns, acl), aclexplode(acl) LEFT JOIN pg_roles r ON r.oid = grantee""",
)
_AFTER_RENAMING = f"""
    SELECT CASE WHEN contype IS NULL
      THEN format('ALTER INDEX %s_%s RENAME TO %I', {_NEW}, indexrelid, relname)
      ELSE format('ALTER TABLE %s ADD CONSTRAINT %I %s USING INDEX %s_%s', {_OLD}, conname,
        CASE contype WHEN 'p' THEN 'PRIMARY KEY' ELSE 'UNIQUE' END, {_NEW}, indexrelid) END
    FROM pg_index JOIN pg_class c ON c.oid = indexrelid
      LEFT JOIN pg_constraint ON conindid = indexrelid AND contype IN ('p', 'u')
    WHERE indrelid = {_OLD}
    UNION ALL
    SELECT pg_get_triggerdef(oid) FROM pg_trigger WHERE tgrelid = {_OLD} AND NOT tgisinternal"""


class PostgresReplacement(Replacement):
    """A large table is built anew beside the old one, and takes over its name, indexes, sequence,
    triggers and grants. Small ones are rewritten in place, as are all for an account that does
    not own them.

    The foreign keys are taken off meanwhile, and the server checks them after the commit. One
    that the source's orphans break stays `NOT VALID`, which still binds every later change.
    """

    store: PostgresStore

    def prepare(self) -> None:
        self._names = [f'"{table.name}"' for table in self.tables]
        self._shadows: dict[Table[Any], str] = {}
        self._keys: list[Row[str, str, str]] = []
        with self.store.reporting_outages():
            self._db = db = self.cleanup.enter_context(self.store.autocommitting())
            self.cleanup.callback(self._drop_shadows)
            self._drop_shadows()
            may_alter = db.scalar(text(_MAY_ALTER), {"tables": self._names})
            for table, name in zip(self.tables, self._names, strict=True):
                is_worth_it = may_alter and (is_large(self.source, table) or is_large(db, table))
                if is_worth_it and not db.scalar(text(_HAS_DEPENDANTS), {"table": name}):
                    self._load_shadow(table)
        self._alters = bool(may_alter and (self._shadows or self.has_orphans))

    def lock(self, db: Connection) -> bool:
        if not self._alters:
            return True
        # Every reader takes the first of these before its snapshot, so none sees half the swap.
        names = ", ".join([VERSION_TABLE, *self._names])
        _run(db, ["SAVEPOINT locking", f"SET LOCAL lock_timeout = '{LOCK_PATIENCE}'"])
        try:
            _run(db, [f"LOCK TABLE {names}", "SET LOCAL lock_timeout = '30s'"])
        except OperationalError:
            _run(db, ["ROLLBACK TO locking"])
            return False
        return True

    def apply(self, db: Connection) -> None:
        if self._alters:
            self._keys = list(db.execute(text(_FOREIGN_KEYS), {"tables": self._names}))
        _run(db, (f"ALTER TABLE {table} DROP CONSTRAINT {key}" for table, key, _how in self._keys))
        for table, shadow in self._shadows.items():
            for query in _BEFORE_DROPPING:
                _run(db, _statements(db, query, table, shadow))
            afterwards = _statements(db, _AFTER_RENAMING, table, shadow)
            renaming = f'ALTER TABLE {shadow} RENAME TO "{table.name}"'
            reset = f"ALTER TABLE {shadow} RESET (autovacuum_enabled)"
            _run(db, [f'DROP TABLE "{table.name}"', reset, renaming, *afterwards])
            advance_sequence(db, table, last_id(self.source, table))
        in_place = [table for table in self.tables if table not in self._shadows]
        replace_tables(self.source, db, in_place, self.count)
        adding = "ALTER TABLE {} ADD CONSTRAINT {} {} NOT VALID"
        _run(db, (adding.format(*key) for key in self._keys))

    def finish(self) -> None:
        with suppress(StoreUnavailable), self.store.reporting_outages():
            for table, key, _how in self._keys:
                with suppress(IntegrityError):
                    _run(self._db, [f"ALTER TABLE {table} VALIDATE CONSTRAINT {key}"])

    def _load_shadow(self, table: Table[Any]) -> None:
        db = self._db
        shadow = f"{PREFIX}{db.scalar(text('SELECT pg_backend_pid()'))}_{len(self._shadows)}"
        self._shadows[table] = shadow
        like = f'LIKE "{table.name}" INCLUDING ALL EXCLUDING INDEXES'
        _run(db, [f"CREATE TABLE {shadow} ({like}) WITH (autovacuum_enabled = false)"])
        for count in copy_as_stored(self.source, db, table, into=Table(shadow, MetaData())):
            self.count(count)
        _run(db, [*_statements(db, _CREATE_INDEXES, table, shadow), f"ANALYZE {shadow}"])

    def _drop_shadows(self) -> None:
        """Drop our shadow tables, and those that a killed import or restore has left."""
        with suppress(StoreUnavailable), self.store.reporting_outages():
            self._db.rollback()  # so that it connects again after an outage
            abandoned = self._db.scalars(text(_ABANDONED)).all()
            _run(self._db, (f"DROP TABLE IF EXISTS {name}" for name in abandoned))


def _statements(db: Connection, query: str, table: Table[Any], shadow: str) -> list[str]:
    return list(db.scalars(text(query), {"table": f'"{table.name}"', "shadow": shadow}))


def _run(db: Connection, statements: Iterable[str]) -> None:
    """In one round trip."""
    if script := "; ".join(statements):
        with driver_errors(db):
            driver_of(db).execute(script, prepare=False)
