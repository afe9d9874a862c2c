"""Reads and writes definitions as documents: plain data, with words in the place of GT's codes.

A document is not checked, so that a faulty one that came with an import can be shown and mended.
"""

import json
import re
from collections import defaultdict
from collections.abc import Iterable, Mapping
from contextlib import suppress
from typing import Any
from urllib.parse import urlsplit

from sqlalchemy import Column, Connection, Table, delete, insert, select, update

from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.store.masking import MASK, masked
from gtdesk.store.records import records
from gtdesk.store.schema.generic import (
    allowed_host,
    endpoint,
    field_mapping,
    generic_connector,
    http_header,
)

Document = dict[str, Any]

KEY = "{apiKey}"
LONGEST = 20_000
OPTIONS = ("no weekends", "first of a day", "last row")  # in the order of their bits

_WORDS: dict[str, dict[Any, str]] = {
    "limit": {0: "none", 1: "rate", 2: "concurrent"},
    "feed": {"FS_HISTORY": "history", "FS_INTRA": "last price"},
    "instruments": {"SECURITY": "securities", "CURRENCY": "pairs"},
    "format": {1: "json", 2: "csv", 3: "html"},
    "numbers": {1: "us", 2: "german", 3: "swiss", 4: "plain"},
    "dates": {1: "seconds", 2: "milliseconds", 3: "pattern", 4: "iso", 5: "iso with time"},
    "structure": {1: "objects", 2: "parallel arrays", 3: "object", 4: "rows"},
    "extraction": {1: "pattern", 2: "split", 3: "selectors"},
    "ticker": {1: "symbol", 2: "pair"},
}
_SECRET_HEADER = re.compile("auth|key|token|secret|cookie|jwt|pass|session|sign", re.IGNORECASE)
_SCHEME = re.compile("(?:Bearer |Basic |Token )?")


def as_yaml(document: Document) -> str:
    import yaml

    return yaml.safe_dump(document, sort_keys=False, allow_unicode=True, width=LONGEST)


def from_yaml(text: str) -> Any:
    """Every value is read as text, so that `007` and `no` stay what they are."""
    import yaml

    if len(text) > LONGEST:
        raise DeskError(_("Enter at most {limit} characters.").format(limit=LONGEST))
    try:
        # With aliases, a few lines could stand for gigabytes.
        if any(isinstance(event, yaml.AliasEvent) for event in yaml.parse(text)):
            raise DeskError(_("A definition cannot use aliases."))
        return yaml.load(text, yaml.BaseLoader)
    except (yaml.YAMLError, RecursionError) as error:
        line = getattr(getattr(error, "problem_mark", None), "line", 0) + 1
        raise DeskError(_("Line {line} is not valid YAML.").format(line=line)) from None


def all_documents(db: Connection) -> dict[str, Document]:
    """By short id."""
    fields: dict[int, Document] = defaultdict(dict)
    for row in _rows(db, field_mapping):
        source = _document(field_mapping, row)
        target = source.pop("target")
        fields[row["owner_id"]][target] = source["at"] if source.keys() == {"at"} else source
    endpoints = defaultdict(list)
    for row in _rows(db, endpoint):
        bits = row.pop("options") or 0
        options = [word for place, word in enumerate(OPTIONS) if bits >> place & 1]
        more = _present(options=options, fields=fields[row["id"]])
        endpoints[row["owner_id"]].append(_document(endpoint, row) | more)
    headers: dict[int, Document] = defaultdict(dict)
    for row in _rows(db, http_header):
        headers[row["owner_id"]][row["name"]] = row["value"]
    return {
        row["short_id"]: _document(generic_connector, row | {"token": _token(row["token"])})
        | _present(headers=headers[row["id"]], endpoints=endpoints[row["id"]])
        for row in _rows(db, generic_connector)
    }


def write(db: Connection, document: Document) -> None:
    """Add a sound document, or replace the one with its short id."""
    token = document.get("token") and json.dumps(document["token"])  # which is YAML too
    values = _row(generic_connector, document | {"token": token})
    known = select(generic_connector.c.id).filter_by(short_id=document["short_id"])
    if (id_ := db.scalar(known)) is None:
        id_ = _add(db, generic_connector, values)
    else:
        db.execute(update(generic_connector).filter_by(id=id_).values(values))
    for table in (http_header, endpoint):
        db.execute(delete(table).filter_by(owner_id=id_))
    for name, value in document.get("headers", {}).items():
        _add(db, http_header, {"owner_id": id_, "name": name, "value": value})
    for each in document["endpoints"]:
        bits = sum(1 << OPTIONS.index(word) for word in set(each.get("options", ())))
        endpoint_id = _add(db, endpoint, _row(endpoint, each) | {"owner_id": id_, "options": bits})
        for target, source in each["fields"].items():
            mapping = _row(field_mapping, source | {"target": target})
            _add(db, field_mapping, mapping | {"owner_id": endpoint_id})


def remove(db: Connection, short_id: str) -> None:
    for table in (generic_connector, allowed_host):
        db.execute(delete(table).filter_by(short_id=short_id))


def hosts_of(document: Document) -> set[str]:
    token = document.get("token")
    steps = token.values() if isinstance(token, dict) else ()
    addresses = [document.get("address"), *(e.get("url") for e in steps if isinstance(e, dict))]
    hosts = set()
    for address in addresses:
        with suppress(ValueError):
            hosts.add(urlsplit(str(address)).hostname or "")
    return hosts - {""}


def unallowed_hosts(db: Connection, document: Document) -> list[str]:
    """Those that the document names, and that nobody has yet allowed it to call."""
    allowed = select(allowed_host.c.host).filter_by(short_id=document["short_id"])
    return sorted(hosts_of(document) - set(db.scalars(allowed)))


def allow(db: Connection, short_id: str, hosts: Iterable[str]) -> None:
    known = set(db.scalars(select(allowed_host.c.host).filter_by(short_id=short_id)))
    for host in sorted(set(hosts) - known):
        db.execute(insert(allowed_host).values(short_id=short_id, host=host))


def needs_key(document: Document) -> bool:
    return "token" not in document and KEY in json.dumps(document)


def without_secret(name: str, value: str) -> str:
    """A header's value, with the placeholder of the key where it spells a secret out."""
    if KEY in value or not (_SECRET_HEADER.search(name) or MASK in masked(value)):
        return value
    return "".join(_SCHEME.findall(value)[:1]) + KEY


def drop_secrets(db: Connection) -> None:
    """For imported definitions. The user then enters the key, which goes to the keyring."""
    for row in _rows(db, http_header):
        value = without_secret(row["name"], row["value"])
        db.execute(update(http_header).filter_by(id=row["id"]).values(value=value))
    for row in _rows(db, endpoint):
        path = row["path"].replace(MASK, KEY)
        db.execute(update(endpoint).filter_by(id=row["id"]).values(path=path))


def _rows(db: Connection, table: Table[Any]) -> list[dict[str, Any]]:
    return records(db, select(table).order_by(table.c.id))


def _add(db: Connection, table: Table[Any], values: Mapping[str, Any]) -> int:
    return int(db.scalars(insert(table).values(values).returning(table.c.id)).one())


def _document(table: Table[Any], row: Mapping[str, Any]) -> Document:
    """Without the ids, and without what is empty or the default."""
    return {
        str(key): _WORDS[key].get(value, value) if key in _WORDS else value
        for key, value in row.items()
        if key not in ("id", "owner_id") and value not in (None, "", _default(table.c[key]))
    }


def _row(table: Table[Any], document: Document) -> dict[str, Any]:
    row = {}
    for column in (each for each in table.c if each.key not in ("id", "owner_id")):
        value = document.get(column.key, _default(column))
        codes = {word: code for code, word in _WORDS.get(column.key, {}).items()}
        row[column.key] = codes.get(value, value) if codes else value
    return row


def _default(column: Column[Any]) -> Any:
    return getattr(column.default, "arg", None)


def _present(**parts: object) -> Document:
    return {key: part for key, part in parts.items() if part}


def _token(text: str | None) -> object:
    """GT keeps the steps to a token as YAML. What cannot be read stays text, to be mended."""
    try:
        return text and from_yaml(text)
    except DeskError:
        return text
