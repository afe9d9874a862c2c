"""Input that is possible but unlikely is saved only after a person has confirmed it.

A rule calls `require_confirmation`, which raises `Question`. The caller shows the question and,
after a yes, repeats the whole operation inside `confirming`.
"""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from contextvars import ContextVar

from gtdesk.errors import DeskError

_is_confirmed = ContextVar[Callable[[str], bool]]("is_confirmed", default=lambda question: False)


class Question(DeskError):
    """Nothing was saved, because the question in this error's text is not confirmed yet."""


def require_confirmation(question: str) -> None:
    """Raise `Question` unless it is confirmed.

    The text must name the doubtful value, so that a yes does not carry over to another value.
    """
    if not _is_confirmed.get()(question):
        raise Question(question)


@contextmanager
def confirming(is_confirmed: Callable[[str], bool] = lambda question: True) -> Iterator[None]:
    """Answer yes to the questions that `is_confirmed` accepts; by default, to all of them."""
    token = _is_confirmed.set(is_confirmed)
    try:
        yield
    finally:
        _is_confirmed.reset(token)
