"""The SQL text inside a plain, gzip or ZIP file, as a stream."""

import gzip
import io
import lzma
import zipfile
import zlib
from collections.abc import Callable, Iterator
from contextlib import ExitStack, contextmanager
from pathlib import Path, PurePosixPath
from typing import IO, Any

from gtdesk.i18n import _
from gtdesk.imports.refusal import UnusableFile, excerpt
from gtdesk.store.backups import SQLITE_MAGIC

LARGEST_UNPACKED = 32 * 2**30
# SQL packs to about a tenth. A file that swells far more was made to.
LARGEST_SWELLING = 200
FREE_SWELLING = 2 * 2**20

EXPORT_DATA, EXPORT_SCHEMA = "gt_data.sql", "gt_ddl.sql"

_OTHER_PACKINGS = (b"\xfd7zXZ", b"BZh", b"\x28\xb5\x2f\xfd", b"7z\xbc\xaf")  # xz, bzip2, zstd, 7z
_UNPACKING_ERRORS = (
    EOFError,
    gzip.BadGzipFile,
    lzma.LZMAError,
    NotImplementedError,
    UnicodeDecodeError,
    zipfile.BadZipFile,
    zlib.error,
)

Read = Callable[[int], str]


@contextmanager
def open_sql(path: Path, progress: Callable[[float], None]) -> Iterator[Read]:
    """A function that reads so many more characters, and "" at the end."""
    with ExitStack() as stack:
        with _reporting(path):
            file = stack.enter_context(path.open("rb"))
            size = path.stat().st_size
            _check_size(size)
            # Blobs are not UTF-8. They stay recognisable, so that text is checked value by value.
            text = io.TextIOWrapper(_unpacked(file), "utf-8-sig", errors="surrogateescape")
            stack.enter_context(text)
        unpacked = 0

        def read(count: int) -> str:
            nonlocal unpacked
            with _reporting(path):
                block = text.read(count)
                packed = file.tell()
            unpacked += len(block)
            _check_size(unpacked)
            _check_swelling(packed, unpacked)
            progress(packed / (size or 1))
            return block

        yield read


def _unpacked(file: io.BufferedReader) -> Any:
    magic = file.peek(len(SQLITE_MAGIC))
    if magic.startswith(b"\x1f\x8b"):
        unpacked = gzip.GzipFile(fileobj=file)
        if not (magic := unpacked.peek(len(SQLITE_MAGIC))).startswith(SQLITE_MAGIC):
            return unpacked
    if magic.startswith(b"PK"):
        return _sql_member(zipfile.ZipFile(file))
    if magic.startswith(_OTHER_PACKINGS):
        raise UnusableFile(
            _("The file is packed, but neither as ZIP nor with gzip; unpack it first.")
        )
    if magic.startswith(SQLITE_MAGIC):
        raise UnusableFile(
            _("The file is a SQLite database; a GT Desk backup is restored instead.")
        )
    if magic.startswith((b"\xff\xfe", b"\xfe\xff")):
        raise UnusableFile(
            _("The file was saved as UTF-16; use the original, or save it as UTF-8.")
        )
    return file


def _sql_member(archive: zipfile.ZipFile) -> IO[bytes]:
    scripts = [
        (name, member)
        for member in archive.infolist()
        if (name := PurePosixPath(member.filename.replace("\\", "/")).name.lower()).endswith(".sql")
        and name != EXPORT_SCHEMA
        and not name.startswith("._")  # macOS adds these
    ]
    candidates = [member for name, member in scripts if name == EXPORT_DATA] or [
        member for _name, member in scripts
    ]
    if not candidates:
        raise UnusableFile(_("The ZIP file holds no {name}.").format(name=EXPORT_DATA))
    if len(candidates) > 1:
        names = excerpt(", ".join(member.filename for member in candidates), 200)
        raise UnusableFile(
            _("The ZIP file holds several scripts ({names}); unpack the right one.").format(
                names=names
            )
        )
    if candidates[0].flag_bits & 1:
        raise UnusableFile(_("The ZIP file is protected by a password; unpack it first."))
    _check_size(candidates[0].file_size)
    _check_swelling(candidates[0].compress_size, candidates[0].file_size)
    return archive.open(candidates[0])


def _check_size(unpacked: int) -> None:
    if unpacked > LARGEST_UNPACKED:
        raise UnusableFile(
            _("The file holds more than {limit} GB of SQL.").format(limit=LARGEST_UNPACKED // 2**30)
        )


def _check_swelling(packed: int, unpacked: int) -> None:
    if unpacked > FREE_SWELLING + LARGEST_SWELLING * packed:
        raise UnusableFile(
            _("The file unpacks to more than {limit} times its size.").format(
                limit=LARGEST_SWELLING
            )
        )


@contextmanager
def _reporting(path: Path) -> Iterator[None]:
    try:
        yield
    except _UNPACKING_ERRORS as error:
        raise UnusableFile(_("The archive is damaged or cut off.")) from error
    except OSError as error:
        raise UnusableFile(
            _("{file} cannot be read: {cause}.").format(file=path, cause=error.strerror or error)
        ) from error
