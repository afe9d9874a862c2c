"""Gets each round of a chat answered: tries the keys in order, and counts before it sends."""

import math
import time
from collections.abc import Callable, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import partial

from sqlalchemy import Connection

from gtdesk.errors import DeskError
from gtdesk.fields import limits, sdks
from gtdesk.fields.chat import Chat, Reply
from gtdesk.fields.codes import Purpose, RequestStatus
from gtdesk.fields.failures import NoAnswer, QuestionFailed, no_answer_in_time
from gtdesk.fields.keys import UsableKey
from gtdesk.fields.sdks import ModelClient
from gtdesk.i18n import _
from gtdesk.stoppable import CheckStop, pause, stoppable
from gtdesk.web import LONGEST_WAIT_SECONDS

MOST_TURNS = 4  # of each key in one round


class Unanswered(DeskError):
    """This question was too long or was declined, which says nothing about the next one."""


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
    _failures: dict[int, NoAnswer] = field(default_factory=dict, init=False)  # each key's latest

    def ask(self, chat: Chat) -> Reply:
        """Raises `DeskError` with the reason why no key gave an answer.

        All keys are tried before any is waited for.
        """
        candidates = self.accesses
        for _turn in range(MOST_TURNS):
            if not candidates:
                break
            self._wait_for_one_of(candidates)
            for access in candidates:
                if self._rest_left(access) <= 0 and (reply := self._try(access, chat)):
                    return reply
            candidates = [each for each in candidates if self._is_worth_repeating(each)]
        raise self._reason_to_give_up()

    def _wait_for_one_of(self, accesses: Sequence[UsableKey]) -> None:
        if 0 < (seconds := min(map(self._rest_left, accesses))) <= LONGEST_WAIT_SECONDS:
            self.log(_("Waiting {seconds} s for the provider").format(seconds=math.ceil(seconds)))
            pause(seconds, self.check_stop)

    def _rest_left(self, access: UsableKey) -> float:
        failure = self._failures.get(access.key.id)
        return failure.retry_at - time.monotonic() if failure and failure.retry_at else 0

    def _is_worth_repeating(self, access: UsableKey) -> bool:
        failure = self._failures.get(access.key.id)
        is_passing = failure is not None and failure.retry_at is not None
        return is_passing and self._rest_left(access) <= LONGEST_WAIT_SECONDS

    def _try(self, access: UsableKey, chat: Chat) -> Reply | None:
        self._failures.pop(access.key.id, None)
        try:
            return self._ask_with(access, chat)
        except NoAnswer as failure:
            self._failures[access.key.id] = failure
            self.log(f"{access.key.title}: {failure}")
            return None

    def _reason_to_give_up(self) -> DeskError:
        if not self._failures:
            return DeskError(_("Every key of the client has reached its daily limit."))
        failed = (each.key for each in self.accesses if each.key.id in self._failures)
        reasons = " ".join(f"{key.title}: {self._failures[key.id]}" for key in failed)
        is_this_question = any(isinstance(each, QuestionFailed) for each in self._failures.values())
        kind = Unanswered if is_this_question else DeskError
        return kind(_("No provider answered. {reasons}").format(reasons=reasons))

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
        is_usable = bool(reply.text or reply.calls) and not reply.broken_off_by
        with self.write() as db:
            status = RequestStatus.ANSWERED if is_usable else RequestStatus.FAILED
            limits.settle(db, request_id, status, reply.tokens)
        if reply.broken_off_by:
            raise self._lines[key.id].after_breaking_off(reply.broken_off_by)
        if not is_usable:
            raise NoAnswer(_("The answer was empty."))
        return reply

    def _send(self, line: ModelClient, chat: Chat) -> Reply:
        try:  # the SDK's own timeout starts anew with every byte
            return stoppable(partial(line.ask, chat), self.check_stop, sdks.SECONDS)
        except TimeoutError:
            raise no_answer_in_time() from None
