"""What the editor tries before a field is saved. Nothing is stored, but requests are counted."""

import json
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass

from gtdesk import web
from gtdesk.errors import DeskError
from gtdesk.fields import answers
from gtdesk.fields.asking import ModelRequester, Unanswered
from gtdesk.fields.chat import Chat
from gtdesk.fields.definitions import Definition
from gtdesk.fields.filling import REQUEST_SECONDS
from gtdesk.fields.lookup_rules import languages_of
from gtdesk.fields.research import Researcher
from gtdesk.fields.scope import SecurityFacts
from gtdesk.fields.templates import PLACEHOLDERS, Facts, Template
from gtdesk.fields.wikipedia import Wikipedia
from gtdesk.i18n import _
from gtdesk.stoppable import CheckStop

RULE_INSTRUCTION = f"""\
You write a template that turns the facts of any security into a text like the example's. The \
user's message is JSON with the facts of one security and the text wanted for it.

A template is one line of literal text with placeholders in braces: {", ".join(PLACEHOLDERS)}. \
Filters follow a placeholder, each after a bar: lower, upper, ascii, legal (drops Inc, AG and \
the like), slug (lower case, with _ between words), slug(-), urlencode, and map(A=x,B=y), which \
replaces whole values. For example: https://quotes.example/{{mic|map(XNAS=nq)}}/{{ticker|lower}}

Answer with one JSON object and nothing else: {{"rule": "..."}}"""


@dataclass(frozen=True)
class Trial:
    security: SecurityFacts
    value: str | None
    remark: str = ""


def look_up(
    field: Definition, sample: Sequence[SecurityFacts], check_stop: CheckStop
) -> list[Trial]:
    with web.HttpClient(seconds=REQUEST_SECONDS) as client:
        wikipedia = Wikipedia(client, languages_of(field.rule), check_stop)
        found = wikipedia.articles([each.isin for each in sample])
    return [
        Trial(each, url and field.type.valid(url)) for each, url in zip(sample, found, strict=True)
    ]


def ask_model(
    researcher: Researcher,
    sample: Sequence[SecurityFacts],
    on_turn: Callable[[int, SecurityFacts], None],
) -> list[Trial]:
    """Try the model on each security.

    An error after the first one ends the list instead of being raised: the answers were paid for.
    """
    trials: list[Trial] = []
    for security in sample:
        on_turn(len(trials), security)
        try:
            finding = researcher.find(security)
        except (web.WebError, Unanswered) as error:
            trials.append(Trial(security, None, str(error)))
        except DeskError as error:
            if not trials:
                raise
            return [*trials, Trial(security, None, str(error))]
        else:
            if (answer := finding.answer) is None:
                trials.append(Trial(security, None, finding.objection or ""))
            else:
                trials.append(
                    Trial(security, answer.value, f"{answer.excerpt} ({answer.source_url})")
                )
    return trials


def propose_rule(asker: ModelRequester, facts: Facts, wanted: str) -> str:
    """A template that is known to turn `facts` into `wanted`."""
    question: Mapping[str, object] = {"security": facts, "wanted": wanted}
    reply = asker.ask(Chat(RULE_INSTRUCTION, json.dumps(question, ensure_ascii=False)))
    rule = str(answers.json_object(reply.text).get("rule") or "").strip()
    try:
        if Template(rule).value(facts, str) == wanted:
            return rule
    except DeskError:
        pass
    raise DeskError(_("The model found no rule that gives this example."))


def greet(asker: ModelRequester) -> None:
    asker.ask(Chat("You confirm that a connection works.", "Answer with the word OK."))
