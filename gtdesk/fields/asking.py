"""Gets each round of a chat answered: tries the keys in order, and counts before it sends."""

from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial

from sqlalchemy import Connection

from gtdesk.errors import DeskError
from gtdesk.fields import limits, sdks
from gtdesk.fields.chat import Chat, Reply
from gtdesk.fields.codes import Purpose, RequestStatus
from gtdesk.fields.keys import UsableKey
from gtdesk.fields.sdks import ModelClient, NoAnswer
from gtdesk.i18n import _
from gtdesk.stoppable import CheckStop, stoppable


@dataclass(kw_only=True)
class ModelRequester:
    """Sends one user's requests to language models. Close it after use."""

    accesses: Sequence[UsableKey]
    user_id: int
    purpose: Purpose
    write: Callable[[], AbstractContextManager[Connection]]
    check_stop: CheckStop
    log: Callable[[str], None] = lambda line: None
    task_id: int | None = None
    _lines: dict[int, ModelClient] = field(default_factory=dict, init=False)
    _refused: dict[int, str] = field(default_factory=dict, init=False)  # they are not tried again

    def ask(self, chat: Chat) -> Reply:
        """Raises `DeskError` with the reason why no key gave an answer."""
        failures = []
        for access in self.accesses:
            key = access.key
            if key.id in self._refused:
                failures.append(self._refused[key.id])
                continue
            try:
                if (reply := self._ask_with(access, chat)) is not None:
                    return reply
            except NoAnswer as error:
                failures.append(f"{key.title}: {error}")
                self.log(failures[-1])
                if error.is_lasting:
                    self._refused[key.id] = failures[-1]
        if failures:
            raise DeskError(_("No provider answered. {reasons}").format(reasons=" ".join(failures)))
        raise DeskError(_("Every key of the client has reached its daily limit."))

    def close(self) -> None:
        for line in self._lines.values():
            line.close()

    def _ask_with(self, access: UsableKey, chat: Chat) -> Reply | None:
        """None if the key is at its limit."""
        key = access.key
        if key.id not in self._lines:
            self._lines[key.id] = stoppable(partial(ModelClient, access), self.check_stop)
        self.check_stop()
        with self.write() as db:
            request_id = limits.count_request(db, key, self.user_id, self.purpose, self.task_id)
        if request_id is None:
            return None
        try:
            reply = self._send(self._lines[key.id], chat)
        except NoAnswer:
            with self.write() as db:
                limits.settle(db, request_id, RequestStatus.FAILED, (None, None))
            raise
        is_empty = not (reply.text or reply.calls)
        with self.write() as db:
            status = RequestStatus.FAILED if is_empty else RequestStatus.ANSWERED
            limits.settle(db, request_id, status, reply.tokens)
        if is_empty:
            raise NoAnswer(_("The answer was empty."))
        return reply

    def _send(self, line: ModelClient, chat: Chat) -> Reply:
        try:  # the SDK's own timeout starts anew with every byte
            return stoppable(partial(line.ask, chat), self.check_stop, sdks.SECONDS)
        except TimeoutError:
            raise sdks.no_answer_in_time() from None
