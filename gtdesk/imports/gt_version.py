"""Which version of GT wrote a file, as far as its migration history tells."""

import re

from gtdesk.i18n import _
from gtdesk.imports.refusal import UnusableFile
from gtdesk.imports.script import Insert
from gtdesk.imports.values import records_in
from gtdesk.store.schema.flyway import gt_migration

OLDEST = (0, 36)
TASKS_RENUMBERED = (0, 36, 1)

Version = tuple[int, ...]


def versions_in(insert: Insert) -> list[Version]:
    """The migrations that succeeded."""
    return [
        parsed(migration["version"])
        for migration in records_in(gt_migration, insert)
        if migration["succeeded"] and migration["version"]
    ]


def refuse_too_old(version: Version | None) -> None:
    if version is not None and version < OLDEST:
        raise UnusableFile(
            _(
                "The file is from GT {version}, whose tasks had other numbers; update GT to"
                " {oldest} or later and export again."
            ).format(version=name_of(version), oldest=name_of(OLDEST))
        )


def parsed(text: str) -> Version:
    return tuple(map(int, re.findall(r"\d{1,9}", text)))


def name_of(version: Version) -> str:
    return "V" + ".".join(map(str, version))
