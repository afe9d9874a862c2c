"""The template language: lines of text with placeholders, each under an optional condition."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import partial

from gtdesk.errors import DeskError
from gtdesk.fields import filters
from gtdesk.fields.value_types import TEXT_LENGTH
from gtdesk.i18n import _

PLACEHOLDERS = ("isin", "ticker", "name", "mic", "currency", "yahooSymbol")
CONDITION_KEYS = ("mic", "currency")
RULE_LENGTH = 1000

Facts = Mapping[str, str | None]  # by placeholder
Filter = Callable[[str], str]

_PLAIN_FILTERS: dict[str, Filter] = {
    "lower": str.lower,
    "upper": str.upper,
    "ascii": filters.as_ascii,
    "legal": filters.legal,
    "urlencode": filters.urlencode,
}
FILTERS = (*_PLAIN_FILTERS, "slug", "map")


class RuleError(DeskError):
    """Lines and positions count from 1."""

    def __init__(self, line: int, position: int, problem: str) -> None:
        super().__init__(
            _("Line {line}, position {position}: {problem}").format(
                line=line, position=position, problem=problem
            )
        )
        self.line = line
        self.position = position


@dataclass(frozen=True)
class _Placeholder:
    name: str
    filters: tuple[Filter, ...]

    def text(self, facts: Facts) -> str:
        text = (facts[self.name] or "").strip()
        for apply in self.filters:
            text = text and apply(text)
            if len(text) > TEXT_LENGTH:  # no field holds it, and further filters could multiply it
                return ""
        return text


@dataclass(frozen=True)
class _TemplateLine:
    condition: Mapping[str, frozenset[str]]
    parts: tuple[str | _Placeholder, ...]

    def text(self, facts: Facts) -> str | None:
        if any((facts[key] or "").upper() not in codes for key, codes in self.condition.items()):
            return None
        texts = [part if isinstance(part, str) else part.text(facts) for part in self.parts]
        return "".join(texts) if all(texts) else None


class Template:
    """Raises `DeskError` for a bad rule."""

    def __init__(self, rule: str) -> None:
        if len(rule) > RULE_LENGTH:
            raise DeskError(_("Enter at most {limit} characters.").format(limit=RULE_LENGTH))
        self._lines = [
            _LineParser(number, text.rstrip()).line()
            for number, text in enumerate(re.split(r"\r\n?|\n", rule), 1)
            if text.strip() and not text.lstrip().startswith("#")
        ]
        if not self._lines:
            raise RuleError(1, 1, _("The rule needs a line that is not a comment."))

    def value(self, facts: Facts, valid: Callable[[str], str | None]) -> str | None:
        """The result of the first line that applies and gives what `valid` accepts."""
        for line in self._lines:
            if (text := line.text(facts)) and (value := valid(text)):
                return value
        return None


class _LineParser:
    def __init__(self, number: int, text: str) -> None:
        self._number = number
        self._text = text
        self._at = 0

    def line(self) -> _TemplateLine:
        self._take(r"\s*")
        condition = self._condition() if self._take(r"\[") else {}
        parts: list[str | _Placeholder] = []
        while self._at < len(self._text):
            if literal := self._take(r"[^{}]+"):
                parts.append(literal)
            elif doubled := self._take(r"\{\{|\}\}"):
                parts.append(doubled[0])
            elif self._take(r"\{"):
                parts.append(self._placeholder())
            else:
                raise self._error(_("This brace closes nothing; write two for a literal one."))
        return _TemplateLine(condition, tuple(parts))

    def _condition(self) -> dict[str, frozenset[str]]:
        condition: dict[str, frozenset[str]] = {}
        while not condition or self._take(";"):
            start = self._at
            key = self._name(CONDITION_KEYS, _("A condition tests one of {names}."))
            if key in condition:
                raise self._error(_("The condition tests {key} twice.").format(key=key), start)
            self._expect("=")
            codes = [self._code()]
            while self._take(","):
                codes.append(self._code())
            condition[key] = frozenset(codes)
        self._expect("]")
        if not self._take(r"\s+"):
            raise self._error(_("A condition is followed by a space and the text."))
        return condition

    def _code(self) -> str:
        if not (code := self._take(r" *\w+ *")):
            raise self._error(_("A code such as XNAS or USD is missing."))
        return code.strip().upper()

    def _placeholder(self) -> _Placeholder:
        name = self._name(PLACEHOLDERS, _("A placeholder is one of {names}."))
        applied = []
        while self._take(r" *\|"):
            applied.append(self._filter())
        self._expect("}")
        return _Placeholder(name, tuple(applied))

    def _filter(self) -> Filter:
        name = self._name(FILTERS, _("A filter is one of {names}."))
        if name == "slug":
            return partial(filters.slug, separator=self._separator() if self._take(r"\(") else "_")
        if name == "map":
            table = self._table()
            return lambda text: table.get(text, "")
        return _PLAIN_FILTERS[name]

    def _separator(self) -> str:
        separator = self._take(r"[^(){}]*")
        self._expect(")")
        return separator

    def _table(self) -> dict[str, str]:
        self._expect("(")
        table: dict[str, str] = {}
        while not table or self._take(","):
            if not (key := self._take(r"[^=,(){}]*").strip()):
                raise self._error(_("A pair such as XNAS=nq is missing."))
            self._expect("=")
            table[key] = self._take(r"[^,(){}]*").strip()
        self._expect(")")
        return table

    def _name(self, known: tuple[str, ...], problem: str) -> str:
        self._take(" *")
        start = self._at
        if (name := self._take(r"\w* *").strip()) not in known:
            raise self._error(problem.format(names=", ".join(known)), start)
        return name

    def _expect(self, sign: str) -> None:
        if not self._take(f" *{re.escape(sign)}"):
            raise self._error(_("“{sign}” is missing.").format(sign=sign))

    def _take(self, pattern: str) -> str:
        """Move past what `pattern` matches here, and return it."""
        found = re.compile(pattern).match(self._text, self._at)
        if found is None:
            return ""
        self._at = found.end()
        return found[0]

    def _error(self, problem: str, at: int | None = None) -> RuleError:
        return RuleError(self._number, (self._at if at is None else at) + 1, problem)
