"""Why a model gave no answer, and when its key is worth another try."""

import math
import re
import time
from typing import Any

from gtdesk import web
from gtdesk.i18n import N_, _
from gtdesk.store.masking import MASK, masked

REASON_CHARACTERS = 300
_KEY_PART = 8  # so many characters of a key count as quoting it
_KEY_REFUSED = N_("The key was refused (status {status}).")
_OVERLOADED = N_("The provider is overloaded (status {status}).")
# In the words of OpenAI, of Mistral and vLLM, of Anthropic, and of Gemini.
_TOO_LONG = re.compile(
    "context_length_exceeded|maximum context length|prompt is too long|maximum number of tokens"
)
_BY_STATUS = {
    401: _KEY_REFUSED,
    403: _KEY_REFUSED,
    404: N_("The model or the address is unknown (status {status})."),
    429: N_("The provider’s rate limit or the credit is used up (status {status})."),
    503: _OVERLOADED,
    529: _OVERLOADED,
}


class NoAnswer(Exception):
    """A request has failed. Its text never holds the key.

    `wait` is the seconds after which the same request may succeed, and before which the key must
    rest. Without it, the request is not repeated and the key stays in use.
    """

    def __init__(self, reason: str, *, wait: float | None = None) -> None:
        super().__init__(reason)
        self.retry_at = None if wait is None else time.monotonic() + wait


class QuestionFailed(NoAnswer):
    """This conversation is too long for the model, or was declined. Another one may succeed."""


def no_answer_in_time() -> NoAnswer:
    return NoAnswer(_("No answer came in time."))


def refusal(reply: Any, token: str) -> NoAnswer:
    """For a reply with an error status, as the HTTP library of either SDK holds it."""
    status = reply.status_code
    try:
        body = reply.json()
    except ValueError:  # a proxy's page of HTML is no reason
        body = reply.text if "text/plain" in reply.headers.get("Content-Type", "") else ""
    reason = _without_key(_reason_in(body), token)
    sentence = _BY_STATUS.get(status, N_("The request failed (status {status})."))
    if status == 400 and "api key" in reason.lower():  # Gemini's and xAI's answer to a wrong one
        sentence = _KEY_REFUSED
    is_lasting = sentence == _KEY_REFUSED or "insufficient_quota" in reply.text
    text = _(sentence).format(status=status)
    if reason:
        text += " " + _("The provider says: {reason}").format(reason=reason)
    if status == 400 and _TOO_LONG.search(reply.text):
        return QuestionFailed(text)
    return NoAnswer(text, wait=math.inf if is_lasting else web.seconds_to_wait(reply))


def _reason_in(body: object) -> str:
    """Each provider nests it in its own way, and Gemini in a list."""
    match body:
        case str():
            return body
        case (
            [inner, *_] | {"error": inner} | {"message": inner} | {"detail": inner} | {"msg": inner}
        ):
            return _reason_in(inner)
    return ""


def _without_key(text: str, token: str) -> str:
    """Providers quote a wrong key whole, or its ends around asterisks."""
    parts = {token[start : start + _KEY_PART] for start in range(len(token) - _KEY_PART + 1)}

    def quotes_key(word: str) -> bool:
        is_whole = re.sub(r"^\W+|\W+$", "", word) == token
        return is_whole or "**" in word or any(part in word for part in parts)

    words = masked(text[: 10 * REASON_CHARACTERS]).split()
    return " ".join(MASK if quotes_key(word) else word for word in words)[:REASON_CHARACTERS]
