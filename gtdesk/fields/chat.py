"""A conversation with a model, in a form that any provider can take over."""

import json
from dataclasses import dataclass, field
from typing import Any

TOOL = "fetchPage"
TOOL_DESCRIPTION = "Returns the text of a public web page. The address must start with https://."
TOOL_PARAMETERS: dict[str, Any] = {
    "type": "object",
    "properties": {"url": {"type": "string"}},
    "required": ["url"],
}
ANSWER_NOW = "No more pages can be fetched. Give your final answer now."


@dataclass(frozen=True)
class ToolCall:
    id: str
    url: str | None  # None if the model asked for something that is no page


@dataclass(frozen=True)
class Reply:
    key_id: int
    text: str
    calls: tuple[ToolCall, ...]
    message: Any  # as the provider sent it, and wants it back
    tokens: tuple[int | None, int | None]
    broken_off_by: str | None  # the provider's word for why it is incomplete


@dataclass(frozen=True)
class ToolRound:
    reply: Reply
    results: tuple[str, ...]  # one for each call

    def retold(self) -> str:
        """The tool calls and results as text, since another provider would refuse the calls."""
        pairs = zip(self.reply.calls, self.results, strict=True)
        pages = [{"url": call.url, "result": result} for call, result in pairs]
        return json.dumps({"pagesFetchedSoFar": pages}, ensure_ascii=False)


@dataclass
class Chat:
    instruction: str
    question: str
    has_tool: bool = False
    rounds: list[ToolRound] = field(default_factory=list)
    must_answer: bool = False
