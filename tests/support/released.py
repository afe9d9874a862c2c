"""The stores that released versions wrote: the family's desk with every subject in use."""

import lzma
from datetime import UTC, datetime

from tests.support import DATA

NEXT_DAY = datetime(2023, 1, 5, 13, tzinfo=UTC)


def unpack(version, path):
    path.write_bytes(lzma.decompress((DATA / "stores" / f"{version}.db.xz").read_bytes()))
    return path
