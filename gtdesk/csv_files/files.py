"""The text of a CSV file, or of several in a ZIP file, read and written."""

import csv
import io
import lzma
import zipfile
import zlib
from collections.abc import Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from decimal import Decimal
from pathlib import Path, PurePosixPath

from gtdesk.errors import DeskError
from gtdesk.i18n import _

MOST_MEGABYTES = 10
MOST_FILES = 100
SUFFIXES = (".csv", ".tsv")

_MOST_BYTES = MOST_MEGABYTES * 1_000_000
_FORMULA_STARTS = ("=", "+", "-", "@")
_UNPACKING_ERRORS = (
    EOFError,
    lzma.LZMAError,
    NotImplementedError,
    ValueError,
    zipfile.BadZipFile,
    zlib.error,
)


def is_csv(path: Path) -> bool:
    """Whether it is a CSV file, or a ZIP file of them."""
    try:
        return path.suffix.lower() in SUFFIXES or (_is_zip(path) and bool(names_in(path)))
    except DeskError:
        return False


def text_in(path: Path) -> str:
    return decoded(_content(path))


def names_in(path: Path) -> list[str]:
    """The file's own name or, for a ZIP file, those of its CSV files."""
    if not _is_zip(path):
        return [path.name]
    with _archive(path) as archive:
        return [_name(member) for member in _members(archive)]


def texts_in(path: Path) -> list[tuple[str, str]]:
    """The name and text of each of `names_in`."""
    if not _is_zip(path):
        return [(path.name, text_in(path))]
    with _archive(path) as archive:
        members = _members(archive)
        _check_size(sum(member.file_size for member in members))
        if any(member.flag_bits & 1 for member in members):
            raise DeskError(_("The ZIP file is protected by a password; unpack it first."))
        texts = []
        for member in members:
            with archive.open(member) as file:
                texts.append((_name(member), decoded(file.read(member.file_size))))
        return texts


def decoded(content: bytes) -> str:
    from charset_normalizer import from_bytes

    text = from_bytes(content, cp_isolation=["utf_8", "utf_16", "cp1252"]).best()
    if text is None:
        raise DeskError(_("This file is not text. Unpack it, or save it as CSV in UTF-8."))
    return str(text)


def as_csv(rows: Iterable[Sequence[str]]) -> str:
    """With semicolons and line feeds, as GT writes it."""
    text = io.StringIO()
    csv.writer(text, delimiter=";", lineterminator="\n").writerows(rows)
    return text.getvalue()


def as_cell(number: float | None, decimals: int = 0) -> str:
    """Every digit and at least so many decimals, with a point and no exponent."""
    if number is None:
        return ""
    whole, _point, fraction = f"{Decimal(repr(number)):zf}".partition(".")
    return f"{whole}.{fraction.rstrip('0').ljust(decimals, '0')}".rstrip(".")


def guarded(text: str) -> str:
    """A user's text that no spreadsheet takes for a formula."""
    return f"'{text}" if text.lstrip().startswith(_FORMULA_STARTS) else text


def unguarded(text: str) -> str:
    return text[1:] if guarded(text[1:]) == text else text


def save(path: Path, texts: Mapping[str, str]) -> None:
    """By their names into a ZIP file if `path` names one; otherwise there must be just one."""
    if len(texts) > 1 and not _is_zip(path):
        raise DeskError(
            _("There is a file for each of {count} accounts, so the name must end in .zip.").format(
                count=len(texts)
            )
        )
    try:
        if _is_zip(path):
            with zipfile.ZipFile(path, "w", zipfile.ZIP_DEFLATED) as archive:
                for name, text in texts.items():
                    archive.writestr(name, text)
        else:
            path.write_bytes("".join(texts.values()).encode())
    except OSError as error:
        raise DeskError(
            _("{file} cannot be written: {cause}.").format(file=path, cause=error.strerror)
        ) from None


def _is_zip(path: Path) -> bool:
    return path.suffix.lower() == ".zip"


def _content(path: Path) -> bytes:
    try:
        with path.open("rb") as file:
            content = file.read(_MOST_BYTES + 1)
    except OSError as error:
        raise DeskError(
            _("{file} cannot be read: {cause}.").format(file=path.name, cause=error.strerror)
        ) from None
    _check_size(len(content))
    return content


def _check_size(size: int) -> None:
    if size > _MOST_BYTES:
        raise DeskError(_("A CSV file may have at most {limit} MB.").format(limit=MOST_MEGABYTES))


@contextmanager
def _archive(path: Path) -> Iterator[zipfile.ZipFile]:
    try:
        yield zipfile.ZipFile(io.BytesIO(_content(path)))
    except (*_UNPACKING_ERRORS, OSError):
        raise DeskError(_("The archive is damaged or cut off.")) from None


def _members(archive: zipfile.ZipFile) -> list[zipfile.ZipInfo]:
    named = [(_name(member).lower(), member) for member in archive.infolist()]
    # macOS adds a file that starts with ._ for each one.
    members = [each for name, each in named if name.endswith(SUFFIXES) and name[:2] != "._"]
    if not 0 < len(members) <= MOST_FILES or any(name.endswith(".sql") for name, _each in named):
        raise DeskError(
            _("The ZIP file must hold 1 to {limit} CSV files.").format(limit=MOST_FILES)
        )
    return members


def _name(member: zipfile.ZipInfo) -> str:
    return PurePosixPath(member.filename.replace("\\", "/")).name
