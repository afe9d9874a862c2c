"""The envelope in which every request and reply travels. The protocol's spellings stand here."""

from collections.abc import Mapping
from datetime import datetime
from enum import Enum, auto
from typing import Annotated, Any, Self, TypeVar

from pydantic import (
    AfterValidator,
    BaseModel,
    BeforeValidator,
    ConfigDict,
    Field,
    PlainSerializer,
    ValidationError,
    model_validator,
)
from pydantic_core import from_json

from gtdesk.codes import Code
from gtdesk.errors import DeskError
from gtdesk.gtnet.codes import Accepts, MessageCode, OnlineStatus, Reason, ServiceState
from gtdesk.gtnet.parameters import Parameters, in_utc
from gtdesk.i18n import _
from gtdesk.store.schema.base import LARGEST_ID

MOST_BODY_BYTES = 4 * 1024 * 1024
MOST_PAYLOAD_BYTES = 2 * 1024 * 1024
MOST_BYTES_FOR_GT = 256 * 1024  # GT fails on a longer reply
LONGEST_TEXT = 1000

Id = Annotated[int, Field(ge=0, le=LARGEST_ID)]
ZonelessMoment = Annotated[
    datetime, AfterValidator(in_utc), PlainSerializer(lambda at: f"{at:%Y-%m-%dT%H:%M:%S}")
]


class Dialect(Enum):
    """Which program has written an envelope."""

    DESK = auto()
    GT = auto()
    OLD_GT = auto()  # V0.36.5


def _reads(code: type[Code], prefix: str) -> BeforeValidator:
    """A validator that turns `prefix` plus a member's name into the member, and others into 0."""
    by_name = {prefix + member.name: member for member in code}
    return BeforeValidator(
        lambda value: value if isinstance(value, code) else by_name.get(str(value), code(0))
    )


def _writes(prefix: str) -> PlainSerializer:
    return PlainSerializer(lambda member: prefix + member.name)


class WireModel(BaseModel):
    """A null counts as a field that is left out, and an unknown field is ignored."""

    model_config = ConfigDict(frozen=True, validate_by_name=True, hide_input_in_errors=True)

    @model_validator(mode="before")
    @classmethod
    def _without_nulls(cls, given: object) -> object:
        if isinstance(given, dict):
            return {name: value for name, value in given.items() if value is not None}
        return given

    def as_json(self) -> dict[str, Any]:
        return self.model_dump(mode="json", by_alias=True, exclude_none=True)


Payload = TypeVar("Payload", bound=WireModel)


class PublicService(WireModel):
    kind: Annotated[int, Field(alias="entityKind")]
    accepts: Annotated[
        Accepts, Field(alias="acceptRequest"), _reads(Accepts, "AC_"), _writes("AC_")
    ] = Accepts.CLOSED
    state: Annotated[
        ServiceState, Field(alias="serverState"), _reads(ServiceState, "SS_"), _writes("SS_")
    ] = ServiceState.NONE
    limit: Annotated[Id, Field(alias="maxLimit")] = 300


class PublicEntry(WireModel):
    """What an instance says of itself."""

    id: Annotated[int | None, Field(alias="idGtNet")] = None
    address: Annotated[str, Field(alias="domainRemoteName", max_length=128)]
    time_zone: Annotated[str, Field(alias="timeZone", max_length=50)] = "UTC"
    may_be_listed: Annotated[bool, Field(alias="spreadCapability")] = False
    daily_limit: Annotated[Id | None, Field(alias="dailyRequestLimit")] = None
    is_busy: Annotated[bool, Field(alias="serverBusy")] = False
    status: Annotated[
        OnlineStatus, Field(alias="serverOnline"), _reads(OnlineStatus, "SOS_"), _writes("SOS_")
    ] = OnlineStatus.UNKNOWN
    admits_strangers: Annotated[bool, Field(alias="allowServerCreation")] = False
    services: Annotated[list[PublicService], Field(alias="gtNetEntities", max_length=16)] = []
    changed_at: Annotated[ZonelessMoment | None, Field(alias="lastModifiedTime")] = None


class ParameterValue(WireModel):
    text: Annotated[str, Field(alias="paramValue", max_length=255)] = ""


Wrapped = dict[Annotated[str, Field(max_length=32)], ParameterValue]


def wrapped(parameters: Parameters) -> Wrapped | None:
    return {str(name): ParameterValue(text=text) for name, text in parameters.items()} or None


class Content(WireModel):
    """What a message says, whoever sends it."""

    code: Annotated[int, Field(alias="messageCode")]
    id: Annotated[Id | None, Field(alias="idSourceGtNetMessage")] = None
    answers_id: Annotated[Id | None, Field(alias="replyToSourceId")] = None
    cancels_id: Annotated[Id | None, Field(alias="idOriginalMessage")] = None
    wrapped: Annotated[Wrapped | None, Field(alias="gtNetMessageParamMap", max_length=32)] = None
    payload: Any = None
    text: Annotated[str | None, Field(alias="message", max_length=LONGEST_TEXT)] = None
    visibility: Annotated[int, Field(ge=0, le=1)] = 0
    wait_days: Annotated[int | None, Field(alias="waitDaysApply", ge=0, le=9999)] = None
    reason: Annotated[str | None, Field(alias="errorMsgCode", max_length=50)] = None

    @property
    def subject(self) -> MessageCode:
        return MessageCode(self.code)

    @property
    def parameters(self) -> Parameters:
        return {name: value.text for name, value in (self.wrapped or {}).items()}

    @property
    def is_refusal(self) -> bool:
        """Whether this reply refuses the request. V0.36 refuses with a ping that has a text."""
        if self.subject is MessageCode.PING:
            return self.text is not None
        return self.subject in (MessageCode.ERROR, MessageCode.DAILY_LIMIT)

    @property
    def lacks_handler(self) -> bool:
        """Whether this refusal says that the peer has no code for such messages at all."""
        if self.subject is MessageCode.PING:
            return (self.text or "").startswith("No handler")
        return self.reason in (Reason.NO_HANDLER, Reason.UNKNOWN_CODE)

    def in_old_dialect(self) -> "Content":
        """The reply as V0.36 expects it: that version has a ping in place of the outcome codes."""
        if self.subject in (MessageCode.PROCESSED, MessageCode.DEFERRED):
            return Content(code=MessageCode.PING)
        return Content(code=MessageCode.PING, text=self.text) if self.is_refusal else self


PROCESSED = Content(code=MessageCode.PROCESSED)


class Envelope(Content):
    sender: Annotated[str, Field(alias="sourceDomain", max_length=128)]
    at: Annotated[ZonelessMoment, Field(alias="timestamp")]
    is_busy: Annotated[bool, Field(alias="serverBusy")] = False
    entry: Annotated[PublicEntry | None, Field(alias="sourceGtNet")] = None

    @classmethod
    def around(cls, content: Content, entry: PublicEntry, at: datetime) -> Self:
        return cls(**dict(content), sender=entry.address, at=at, is_busy=entry.is_busy, entry=entry)


class MessageRefused(Exception):
    """Ends the handling of a message with a reply. The text is for the peer, so it is English."""

    def __init__(
        self, reason: Reason | None, text: str, subject: MessageCode = MessageCode.ERROR
    ) -> None:
        super().__init__(text)
        self.reply = Content(code=subject, reason=reason and reason.value, text=text)


def checked_text(text: str | None) -> str | None:
    """Check a text's length as GT does: in UTF-16 units, so that an emoji counts twice."""
    if text and len(text.encode("utf-16-le", "replace")) > 2 * LONGEST_TEXT:
        raise DeskError(_("Enter at most {limit} characters.").format(limit=LONGEST_TEXT))
    return (text or "").strip() or None


def parsed(body: bytes) -> dict[str, Any] | None:
    """The JSON object in a body, if it is one."""
    try:
        found = from_json(body, allow_inf_nan=False)
    except ValueError:
        return None
    return found if isinstance(found, dict) else None


def dialect_of(fields: Mapping[str, Any]) -> Dialect:
    """GT writes nulls, unlike a desk, and V0.36 has no field for a reason."""
    if "waitDaysApply" not in fields or None not in fields.values():
        return Dialect.DESK
    return Dialect.GT if "errorMsgCode" in fields else Dialect.OLD_GT


def fault_in(what: str, error: ValidationError) -> str:
    """A sentence for the peer that names the invalid field, without quoting its value."""
    place = ".".join(map(str, error.errors()[0]["loc"]))
    return f"{what} is not valid at '{place[:200]}'."
