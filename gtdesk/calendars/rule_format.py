"""Reads GT's YAML format for rule sets, and names each mistake with its line."""

import re
from calendar import monthrange
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass
from datetime import date
from functools import lru_cache
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

from gtdesk.calendars.rules import FIRST_YEAR, LAST_YEAR, OBSERVANCES, Rule, RuleKind, Rules
from gtdesk.errors import DeskError
from gtdesk.i18n import _, grouped

MOST_BYTES = 65_535  # what GT's column holds
MOST_RULES = 300
MOST_LEVELS = 8

_WEEKDAYS = ("MONDAY", "TUESDAY", "WEDNESDAY", "THURSDAY", "FRIDAY", "SATURDAY", "SUNDAY")
_LEAP_YEAR = 2000
_NULL = "tag:yaml.org,2002:null"
_REQUIRED = {
    RuleKind.FIXED: ("month", "day"),
    RuleKind.NTH_WEEKDAY: ("month", "nth", "dayOfWeek"),
    RuleKind.WEEKLY: ("dayOfWeek",),
    RuleKind.EASTER_RELATIVE: ("offset",),
    RuleKind.ORTHODOX_EASTER_RELATIVE: ("offset",),
    RuleKind.HIJRI: ("month", "day"),
    RuleKind.EXPLICIT_DATES: ("dates",),
}

Read = Callable[[Node], Any]


@dataclass(frozen=True, order=True)
class RuleMistake:
    line: int  # counted from 1
    text: str

    def __str__(self) -> str:
        return _("Line {line}: {problem}").format(line=self.line, problem=self.text)


class Malformed(DeskError):
    """Its text is the first of its problems."""

    def __init__(self, *problems: RuleMistake) -> None:
        self.problems = tuple(sorted(set(problems)))
        super().__init__(str(self.problems[0]))


@lru_cache(maxsize=128)
def parse(text: str) -> Rules:
    """Raises `Malformed` with all mistakes, or with the first that breaks the YAML itself."""
    root = _compose(text)
    if root is None or root.tag == _NULL:
        return Rules()
    values, nodes = _mapping(root, _SET_KEYS)
    values.pop("note", None)
    rules = Rules(**values)
    if rules.last_year < rules.first_year:
        raise _at(nodes["authoritativeThrough"], _("The years end before they start."))
    listed = [nodes[key] for key in ("openDates", "additionalClosures") if key in nodes]
    _refuse_repeats([item for each in listed for item in each.value])
    return rules


def _compose(text: str) -> Node | None:
    source = text.encode(errors="replace")
    if len(source) > MOST_BYTES:
        limit = _("A rule set holds at most {limit} bytes.").format(limit=grouped(MOST_BYTES))
        raise Malformed(RuleMistake(1, limit))
    try:
        _refuse_aliases_and_depth(source)
        return yaml.compose(source, yaml.CSafeLoader)  # type: ignore[no-any-return]
    except yaml.MarkedYAMLError as error:
        line, cause = (error.problem_mark.line if error.problem_mark else 0), error.problem
    except yaml.reader.ReaderError as error:
        line, cause = source.count(b"\n", 0, error.position), error.reason
    except UnicodeDecodeError as error:  # from the %-escapes in a tag, and without a place
        escapes = re.search(rb"(?i)%[ef][0-9a-f]%", source)
        line, cause = source.count(b"\n", 0, escapes.start() if escapes else 0), error.reason
    line = min(line, text.rstrip().count("\n"))  # an unclosed bracket is noticed past the end
    raise Malformed(
        RuleMistake(line + 1, _("This is not valid YAML: {cause}.").format(cause=cause))
    )


def _refuse_aliases_and_depth(source: bytes) -> None:
    """Aliases can multiply a small text without end, and deep nesting overflows the stack."""
    depth = 0
    for event in yaml.parse(source, yaml.CSafeLoader):
        depth += isinstance(event, yaml.CollectionStartEvent)
        depth -= isinstance(event, yaml.CollectionEndEvent)
        if isinstance(event, yaml.AliasEvent):
            raise _at(event, _("A rule set cannot use aliases; write the value out."))
        if depth > MOST_LEVELS:
            raise _at(event, _("This is nested too deeply."))


def _at(place: Any, text: str) -> Malformed:
    return Malformed(RuleMistake(place.start_mark.line + 1, text))


def _each(read: Callable[[Any], Any], items: Sequence[Any]) -> tuple[Any, ...]:
    """Reads on after a mistake, so that all are reported at once."""
    values, problems = [], list[RuleMistake]()
    for item in items:
        try:
            values.append(read(item))
        except Malformed as error:
            problems += error.problems
    if problems:
        raise Malformed(*problems)
    return tuple(values)


def _mapping(
    node: Node, keys: Mapping[str, tuple[str, Read]]
) -> tuple[dict[str, Any], dict[str, Node]]:
    """The values by our field names, and their nodes by key. An empty value counts as absent."""
    if not isinstance(node, MappingNode):
        raise _at(node, _("Write keys with values here, as in “key: value”."))
    values, nodes, seen = {}, {}, set()

    def read_entry(entry: tuple[Node, Node]) -> None:
        key_node, value = entry
        key = _text(key_node)
        if key not in keys:
            unknown = _("The key “{key}” is unknown. Known here: {keys}.")
            raise _at(key_node, unknown.format(key=key[:40], keys=", ".join(keys)))
        if key in seen:
            raise _at(key_node, _("The key “{key}” is given twice.").format(key=key))
        seen.add(key)
        if value.tag != _NULL:
            field, read = keys[key]
            values[field], nodes[key] = read(value), value

    _each(read_entry, node.value)
    return values, nodes


def _items(node: Node) -> list[Node]:
    if not isinstance(node, SequenceNode):
        raise _at(node, _("Write a list here, with “- ” before each entry or in square brackets."))
    return list(node.value)


def _text(node: Node) -> str:
    if not isinstance(node, ScalarNode):
        raise _at(node, _("Write a single value here."))
    return str(node.value).strip()


def _number(lowest: int, highest: int) -> Read:
    def read(node: Node) -> int:
        text = _text(node)
        if re.fullmatch(r"[+-]?[0-9]{1,9}", text) and lowest <= int(text) <= highest:
            return int(text)
        wanted = _("Write a whole number from {lowest} to {highest}.")
        raise _at(node, wanted.format(lowest=lowest, highest=highest))

    return read


def _word(node: Node, words: Collection[str]) -> str:
    if (text := _text(node)) not in words:
        raise _at(node, _("Write one of {words}.").format(words=", ".join(words)))
    return text


def _flag(node: Node) -> bool:
    if (text := _text(node).lower()) not in ("true", "false"):
        raise _at(node, _("Write true or false."))
    return text == "true"


def _nth(node: Node) -> int:
    if (text := _text(node)) not in ("1", "2", "3", "4", "5", "-1"):
        raise _at(node, _("Write a number from 1 to 5, or -1 for the last."))
    return int(text)


def _date(node: Node) -> date:
    text = _text(node)
    try:
        day = date.fromisoformat(text)
    except ValueError:
        day = date.min
    if day.isoformat() != text or not FIRST_YEAR <= day.year <= LAST_YEAR:
        wanted = _("“{text}” is no date from {first} to {last} in the form 2026-03-31.")
        raise _at(node, wanted.format(text=text[:40], first=FIRST_YEAR, last=LAST_YEAR))
    return day


def _dates(node: Node) -> tuple[date, ...]:
    return _each(_date, _items(node))


def _refuse_repeats(dates: list[Node]) -> None:
    seen = set()

    def note(node: Node) -> None:
        if (day := _date(node)) in seen:
            raise _at(node, _("{day} is listed twice.").format(day=day))
        seen.add(day)

    _each(note, sorted(dates, key=lambda node: node.start_mark.line))


def _rules(node: Node) -> tuple[Rule, ...]:
    if len(items := _items(node)) > MOST_RULES:
        limit = _("A rule set holds at most {limit} rules.").format(limit=MOST_RULES)
        raise _at(items[MOST_RULES], limit)
    return _each(_rule, items)


def _rule(node: Node) -> Rule:
    values, nodes = _mapping(node, _RULE_KEYS)
    required = ("name", "type", *(_REQUIRED[values["kind"]] if "kind" in values else ()))
    if lacking := [key for key in required if key not in nodes or not nodes[key].value]:
        raise _at(node, _("This rule needs a value for {keys}.").format(keys=", ".join(lacking)))
    rule = Rule(**values)
    if rule.last_year < rule.first_year:
        raise _at(nodes["validTo"], _("The years end before they start."))
    longest = {RuleKind.FIXED: monthrange(_LEAP_YEAR, rule.month)[1], RuleKind.HIJRI: 30}
    if rule.day > longest.get(rule.kind, rule.day):
        impossible = _("Month {month} never has a day {day}.")
        raise _at(nodes["day"], impossible.format(month=rule.month, day=rule.day))
    return rule


_year = _number(FIRST_YEAR, LAST_YEAR)

# Each key of the format, with the field that it fills and how its value is read.
_SET_KEYS: dict[str, tuple[str, Read]] = {
    "note": ("note", _text),
    "authoritativeFrom": ("first_year", _year),
    "authoritativeThrough": ("last_year", _year),
    "rules": ("rules", _rules),
    "openDates": ("open_dates", _dates),
    "additionalClosures": ("additional_closures", _dates),
}
_RULE_KEYS: dict[str, tuple[str, Read]] = {
    "name": ("name", _text),
    "type": ("kind", lambda node: RuleKind[_word(node, RuleKind.__members__)]),
    "validFrom": ("first_year", _year),
    "validTo": ("last_year", _year),
    "halfDay": ("is_half_day", _flag),
    "month": ("month", _number(1, 12)),
    "day": ("day", _number(1, 31)),
    "observance": ("observance", lambda node: _word(node, OBSERVANCES)),
    "nth": ("nth", _nth),
    "dayOfWeek": ("weekday", lambda node: _WEEKDAYS.index(_word(node, _WEEKDAYS))),
    "offset": ("offset", _number(-100, 100)),
    "offsetTolerance": ("tolerance", _number(0, 5)),
    "dates": ("dates", _dates),
}
