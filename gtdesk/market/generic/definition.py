"""What a sound definition looks like. pydantic is slow to import, so import this on use."""

from typing import Annotated, Any, Literal, Self

import regex
from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    ValidationError,
    model_validator,
)

from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.market.generic.documents import Document


def _compiling(pattern: str) -> str:
    try:
        regex.compile(pattern)
    except regex.error as error:
        raise ValueError(str(error)) from None
    return pattern


def _is_divisor(text: str) -> str:
    if not float(text) > 0:
        raise ValueError(_("The amount must be greater than zero."))
    return text


Address = Annotated[str, Field(pattern=r"^https://[^/@{}\s]+(/\S*)?$")]
Count = Annotated[int, Field(gt=0, le=1_000_000)]
Place = Annotated[int, Field(ge=0, le=1000)]
Pattern = Annotated[str, AfterValidator(_compiling)]
# GT knows the last two, of which we make no use.
Target = Literal[
    "date", "close", "last", "open", "high", "low", "volume", "prevClose", "changePercentage",
    "timestamp",
]  # fmt: skip


class _Part(BaseModel):
    model_config = ConfigDict(extra="forbid", coerce_numbers_to_str=True)


class FieldSource(_Part):
    """Where a figure stands: `at` a path, group or selector, or in a `column`."""

    at: str = ""
    column: Place | None = None
    divisor: Annotated[str, AfterValidator(_is_divisor)] | None = None


def _source(given: object) -> object:
    return given if isinstance(given, dict) else {"at": given}


class Endpoint(_Part):
    feed: Literal["history", "last price"]
    instruments: Literal["securities", "pairs"]
    path: str
    format: Literal["json", "csv", "html"]
    numbers: Literal["us", "german", "swiss", "plain"] = "plain"
    dates: Literal["seconds", "milliseconds", "pattern", "iso", "iso with time"] = "iso"
    date_pattern: str = ""
    structure: Literal["objects", "parallel arrays", "object", "rows"] = "objects"
    data_path: str = ""
    names_path: str = ""
    status_path: str = ""
    status_ok: str = ""
    delimiter: str = ","
    header_lines: Place = 1
    selector: str = ""
    extraction: Literal["pattern", "split", "selectors"] = "pattern"
    remove: Pattern = ""
    pattern: Pattern = ""
    split_at: Pattern = r"\s+"
    ticker: Literal["symbol", "pair"] = "symbol"
    pair_separator: str = ""
    pair_suffix: str = ""
    upper_case: bool = True
    page_size: Count | None = None
    options: list[Literal["no weekends", "first of a day", "last row"]] = []
    fields: dict[Target, Annotated[FieldSource, BeforeValidator(_source)]]

    @model_validator(mode="after")
    def _has_its_fields(self) -> Self:
        needed = {"date", "close"} if self.feed == "history" else {"last"}
        if missing := sorted(needed - self.fields.keys()):
            raise ValueError(_("The fields lack {names}.").format(names=", ".join(missing)))
        return self


class _Step(BaseModel):
    """Its keys are GT's."""

    url: Address


class SeedStep(_Step):
    regex: Pattern


class LoginStep(_Step):
    body: str = ""
    contentType: str = "application/json"
    base64EncodeSeed: bool = False
    jwtPath: str
    sessionPath: str = ""


class RefreshStep(_Step):
    sidHeader: str


class TokenSteps(BaseModel):
    seed: SeedStep
    login: LoginStep
    refresh: RefreshStep | None = None
    ttlSeconds: Count = 300


class FeedDefinition(_Part):
    short_id: Annotated[str, Field(pattern=r"^[A-Za-z0-9_-]{1,32}$")]
    name: Annotated[str, Field(min_length=1, max_length=100)]
    address: Address
    active: bool = True
    symbol_pattern: str = ""  # Java's, which need not compile here
    minor_units: bool = False
    fill_gaps: bool = False
    limit: Literal["none", "rate", "concurrent"] = "none"
    requests: Place = 0
    seconds: Annotated[int, Field(ge=0, le=86400)] = 0
    at_once: Place = 0
    token: TokenSteps | None = None
    headers: dict[str, str] = {}
    endpoints: Annotated[list[Endpoint], Field(min_length=1)]

    @classmethod
    def of(cls, document: Any) -> Self:
        """Raises `DeskError`, which names the place of the first fault."""
        try:
            return cls.model_validate(document)
        except ValidationError as error:
            fault = error.errors()[0]
            place = " > ".join(str(e + 1 if isinstance(e, int) else e) for e in fault["loc"])
            cause = fault["msg"].removeprefix("Value error, ")
            sentence = _("The definition is faulty at {place}: {cause}")
            raise DeskError(sentence.format(place=place or _("its top"), cause=cause)) from None

    @property
    def document(self) -> Document:
        return self.model_dump(exclude_defaults=True)
