"""Reads the Java traces that GT records, and lays them out for an administrator."""

import re
from dataclasses import dataclass
from functools import lru_cache
from itertools import groupby

from gtdesk.i18n import _, counted

GT_TRACE_LENGTH = 4096  # GT keeps only this much of a trace's beginning

_CAUSED_BY = "Caused by: "
_HEADING = re.compile(r"((?:[a-z][\w$]*\.){2,}[A-Z][\w$]*)(?:: ?(.*))?", re.DOTALL)
_FRAME = re.compile(r"\tat (?:\S*/)?(\S+\(.*\))")
_GT_PACKAGES = ("grafiosch.", "grafioschtrader.")


@dataclass(frozen=True)
class JavaException:
    class_name: str
    message: str
    frames: list[str]  # the innermost first

    @property
    def simple_name(self) -> str:
        return self.class_name.rpartition(".")[2]


@lru_cache(maxsize=256)
def java_exceptions(trace: str) -> list[JavaException]:
    """The chain of exceptions, the root cause first. Empty if the trace is not Java's."""
    first, *others = trace.strip().replace("\r\n", "\n").split(f"\n{_CAUSED_BY}")
    if not (outermost := _parsed(first)):
        return []
    if others and is_cut(trace) and "\n" not in others[-1]:
        others.pop()  # half a message would mislead
    return [*filter(None, map(_parsed, reversed(others))), outermost]


def is_cut(trace: str) -> bool:
    return len(trace) == GT_TRACE_LENGTH


def readable(trace: str) -> str:
    """A Java trace from its root cause, with GT's frames and a count of the others.

    Any other trace stays as it is.
    """
    exceptions = java_exceptions(trace)
    if not exceptions:
        return trace
    parts = [_laid_out(exceptions[0])]
    parts += [f"{_('This led to:')} {_laid_out(outer)}" for outer in exceptions[1:]]
    if is_cut(trace):
        parts.append(_("GT has cut the trace off. Its log file has the rest."))
    return "\n\n".join(parts)


def _parsed(section: str) -> JavaException | None:
    heading = _HEADING.fullmatch(section.partition("\n\t")[0])
    if heading is None:
        return None
    frames = [found[1] for line in section.splitlines() if (found := _FRAME.fullmatch(line))]
    return JavaException(heading[1], (heading[2] or "").strip(), frames)


def _laid_out(exception: JavaException) -> str:
    lines = [": ".join(filter(None, (exception.simple_name, exception.message)))]
    own = [frame for frame, _repeats in groupby(filter(_is_gts, exception.frames))]
    lines += [f"    {_shortened(frame)}" for frame in own]
    if others := sum(not _is_gts(frame) for frame in exception.frames):
        folded = counted("{n} frame of a framework", "{n} frames of frameworks", others)
        lines.append(f"    … {folded}")
    return "\n".join(lines)


def _is_gts(frame: str) -> bool:
    is_generated = frame.endswith(("(<generated>)", "(Unknown Source)"))
    return frame.startswith(_GT_PACKAGES) and not is_generated


def _shortened(frame: str) -> str:
    """`method (File.java:53)`: the file already names the class."""
    method, _bracket, place = frame.partition("(")
    return f"{method.rpartition('.')[2]} ({place}"
