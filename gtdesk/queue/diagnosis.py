"""Why a task has failed and what to do about it, for our own failures and for GT's."""

import re
from functools import lru_cache
from typing import NamedTuple

from gtdesk.i18n import N_, _, untranslated
from gtdesk.queue.entities import entity_named
from gtdesk.queue.traces import JavaException, java_exceptions

LONGEST_CAUSE = 300


class Diagnosis(NamedTuple):
    cause: str  # one sentence
    advice: str | None


class _KnownCause(NamedTuple):
    sign: str  # a pattern, looked for in English messages and the names of exceptions
    cause: str  # it stands in for a Java message; our own sentences are kept
    advice: str


_CHECK_CONNECTOR = N_(
    "Check the security’s connector, its symbol and the provider’s key, then run the task again."
)
_CHOOSE_CONNECTOR = N_("Choose a connector for the security, or enter the data by hand.")
_CHECK_MAIL = N_("Check the mail server’s address, login and encryption, then run the task again.")

# Every code that GT gives a `TaskBackgroundException`. It records no trace with them.
GT_CODES = {
    "gt.dividend.connector.failure": Diagnosis(
        N_("The connector could not load the dividends."), _CHECK_CONNECTOR
    ),
    "gt.dividend.connector.notfound": Diagnosis(
        N_("The security has no connector for dividends."), _CHOOSE_CONNECTOR
    ),
    "gt.split.connector.failure": Diagnosis(
        N_("The connector could not load the splits."), _CHECK_CONNECTOR
    ),
    "gt.split.connector.notfound": Diagnosis(
        N_("The security has no connector for splits."), _CHOOSE_CONNECTOR
    ),
    "gt.split.date.missing.parse": Diagnosis(
        N_("The day of the split that was given to the task cannot be read."),
        N_("Create the task anew, so that it loads all splits of the security."),
    ),
    "gt.historical.connector.failure": Diagnosis(
        N_("The connector could not load the closes that are adjusted for a split."),
        _CHECK_CONNECTOR,
    ),
    "gt.external.mail.failure": Diagnosis(
        N_("The task’s report could not be sent by e-mail."), _CHECK_MAIL
    ),
    "gt.move.createdby.procedure.failure": Diagnosis(
        N_("The database could not move the shared data to the other user."),
        N_("Check that both users exist and that GT may call its database’s procedures."),
    ),
    "gtnet.settings.broadcast.failed": Diagnosis(
        N_("The changed settings could not be sent to the GTNet peers."),
        N_("Check this server’s own GTNet entry, then run the task again."),
    ),
    "GTNET_IMPORT_LIMIT_EXCEEDED": Diagnosis(
        N_("The user has reached the daily limit of securities to import from GTNet."),
        N_("The rest can be imported tomorrow, or after the user’s limit has been raised."),
    ),
}


def _status(codes: str) -> str:
    """An HTTP status as it is reported, and not an id that happens to be the same number."""
    return (
        rf"(\b(http|status|response code|fetch data)\b[a-z :=]{{0,12}}({codes})\b"
        rf"|\b({codes}) (unauthorized|forbidden|not found|too many))"
    )


# The first that fits counts: a lock wait is also a timeout, and a mail server also a host.
_KNOWN_CAUSES = (
    _KnownCause(
        r"lock wait timeout|locktimeout|cannotacquirelock(?!.*deadlock)|database is locked"
        r"|is busy, perhaps",
        N_("The database was locked by another change for too long."),
        N_("Run the task again. If it recurs, look for a backup or a long query at that time."),
    ),
    _KnownCause(
        r"deadlock",
        N_("The task and another change blocked each other in the database."),
        N_("Nothing is lost: the database undid the task’s step. Run the task again."),
    ),
    _KnownCause(
        r"no space left|not enough space|disk (is )?full|table '[^']*' is full|quota exceeded",
        N_("The disk is full."),
        N_("Free some space on the disk of the database, then run the task again."),
    ),
    _KnownCause(
        r"out ?of ?memory|\bmemoryerror|java heap space",
        N_("It ran out of memory."),
        N_("Give the program more memory, or run the task for one object at a time."),
    ),
    _KnownCause(
        r"smtp|\.mail\.|\bmail server|refused the (e-mail|sender)",
        N_("An e-mail could not be sent."),
        _CHECK_MAIL,
    ),
    _KnownCause(
        _status("401"),
        N_("The provider refused the key (HTTP 401)."),
        N_("Enter a valid key for the provider, then run the task again."),
    ),
    _KnownCause(
        _status("403"),
        N_("The provider denied access (HTTP 403)."),
        N_("Check that your plan with the provider covers this data, or choose another provider."),
    ),
    _KnownCause(
        _status("404") + r"|does not know the symbol|java\.io\.filenotfoundexception: http",
        N_("The provider does not know the symbol or address (HTTP 404)."),
        N_("Check the symbol or address: it may have been renamed or withdrawn."),
    ),
    _KnownCause(
        _status("429") + r"|the request limit of",
        N_("The provider’s request limit is reached (HTTP 429)."),
        N_("Wait until the limit resets. If it recurs, ask less often or get a larger plan."),
    ),
    _KnownCause(
        r"unknownhost|unresolvedaddress|cannot be found; this computer",
        N_("The provider’s host cannot be found."),
        N_("Check the internet connection and the name service, then run the task again."),
    ),
    _KnownCause(
        r"timeoutexception|timed out|did not answer in time|no answer came in time",
        N_("The other side did not answer in time."),
        N_("This usually passes: run the task again later."),
    ),
    _KnownCause(
        r"connectexception|accepts no connection",
        N_("The other side accepts no connection."),
        N_("Check that the address is right and that its server runs, then run the task again."),
    ),
    _KnownCause(
        r"ran past its timeout|did not stop when asked",
        N_("Stopped because it ran past its timeout."),
        N_("Its log shows where it was stuck. Run the task again, for one object if it can."),
    ),
    _KnownCause(
        r"exchange rates? .*missing|missing\.currencypair|no (historical )?exchange rate",
        N_("An exchange rate is missing."),
        N_("Load or enter the rates of the currency pair, then run the task again."),
    ),
    _KnownCause(
        r"no connector|connector.{0,20}not ?found",
        N_("The instrument has no connector for this data."),
        _CHOOSE_CONNECTOR,
    ),
)

_MISSING_ROW = re.compile(r"\bentities\.(\w+) with id '?(\d+)")
_SQL_TAIL = re.compile(r"\]? \[(select|insert|update|delete) .*|; SQL \[.*", re.IGNORECASE)


def diagnose(code: str | None, summary: str | None, trace: str | None) -> Diagnosis:
    """The cause of a failure and the advice for it, in the reader's language.

    `code` is GT's failure code, and `summary` the sentence that our engine has recorded.
    """
    code = code or (summary if summary in GT_CODES else None)  # as a run's summary keeps it
    if code in GT_CODES:
        cause, advice = GT_CODES[code]
        known = _known_cause(trace or "")
        return Diagnosis(_(cause), _(known.advice if known else advice or ""))
    if exceptions := java_exceptions(trace or summary or ""):
        return _of_java(exceptions)
    cause = _first_line(summary or trace or "")
    if code and cause in ("", code):
        return Diagnosis(_("GT reports the failure “{code}”.").format(code=code), None)
    # A Python trace ends in its exception; the lines before quote code, which proves nothing.
    last_line = (trace or "").strip().rpartition("\n")[2]
    known = _known_cause(f"{untranslated(cause)}\n{last_line[:LONGEST_CAUSE]}")
    return Diagnosis(cause or _("No cause was recorded."), _(known.advice) if known else None)


def _of_java(exceptions: list[JavaException]) -> Diagnosis:
    messages = "\n".join(f"{each.class_name}: {each.message}" for each in exceptions)
    if missing := _MISSING_ROW.search(messages):
        entity = entity_named(missing[1])
        return Diagnosis(
            _("{entity} {id} does not exist.").format(
                entity=_(entity.title) if entity else missing[1], id=missing[2]
            ),
            _("It was probably deleted after the task was queued. Acknowledge the failure."),
        )
    if known := _known_cause(messages):
        return Diagnosis(_(known.cause), _(known.advice))
    root = exceptions[0]
    message = next((each.message for each in exceptions if each.message), "")
    if message := _SQL_TAIL.sub("", _first_line(message)).rstrip(". "):
        return Diagnosis(f"{message} ({root.simple_name}).", None)
    return Diagnosis(_("GT stopped with {error}.").format(error=root.simple_name), None)


@lru_cache(maxsize=1024)  # a table asks at every repaint
def _known_cause(evidence: str) -> _KnownCause | None:
    folded = evidence.casefold()
    return next((known for known in _KNOWN_CAUSES if re.search(known.sign, folded)), None)


def _first_line(text: str) -> str:
    line = text.strip().partition("\n")[0].strip()
    return line if len(line) <= LONGEST_CAUSE else f"{line[:LONGEST_CAUSE]}…"
