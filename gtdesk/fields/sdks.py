"""Sends one round of a chat through a provider's own SDK. The SDKs take seconds to import."""

import json
import os
from collections.abc import Callable
from typing import Any
from urllib.parse import urlsplit

from gtdesk import web
from gtdesk.fields import chat
from gtdesk.fields.chat import Chat, Reply, ToolCall
from gtdesk.fields.keys import ModelKey, UsableKey
from gtdesk.fields.providers import ANTHROPIC, OPENAI
from gtdesk.i18n import N_, _

SECONDS = 60.0
OUTPUT_TOKENS, REASONING_TOKENS = 1000, 4000
_SDK_VARIABLES = ("OPENAI_", "ANTHROPIC_")
_BY_STATUS = {
    401: N_("The key was refused (status {status})."),
    403: N_("The key was refused (status {status})."),
    404: N_("The model or the address is unknown (status {status})."),
    429: N_("The provider’s rate limit or the credit is used up (status {status})."),
}


class NoAnswer(Exception):
    """A request has failed. The text is our own, because a provider's may quote the key."""

    def __init__(self, reason: str, *, is_lasting: bool = False) -> None:
        super().__init__(reason)
        self.is_lasting = is_lasting


def no_answer_in_time() -> NoAnswer:
    return NoAnswer(_("No answer came in time."))


class ModelClient:
    """The connection of one key. Making it sends nothing."""

    def __init__(self, access: UsableKey) -> None:
        # The SDKs would take keys, addresses, headers and log levels from these.
        for name in [name for name in os.environ if name.startswith(_SDK_VARIABLES)]:
            os.environ.pop(name, None)
        self._key = access.key
        self._sdk: Any
        self._ask: Callable[[Any, ModelKey, Chat], Reply]
        if self._key.provider is ANTHROPIC:
            import anthropic

            self._sdk, kind, self._ask = anthropic, anthropic.Anthropic, _ask_anthropic
        else:
            import openai

            self._sdk, kind, self._ask = openai, openai.OpenAI, _ask_openai  # type: ignore[assignment]
        self._client = kind(
            api_key=access.token,
            base_url=self._key.used_address,
            max_retries=0,
            timeout=SECONDS,
            # Not `HttpClient`, which Anthropic's SDK refuses. A redirect would carry the key away.
            http_client=self._sdk.DefaultHttpxClient(
                follow_redirects=False,
                mounts=web.PLAIN_HTTP_WITHOUT_PROXY,
                **web.route(),
            ),
        )

    def ask(self, conversation: Chat) -> Reply:
        """Raises only `NoAnswer`."""
        host = urlsplit(self._key.used_address).hostname or ""
        try:
            web.check_allowed(host)
            return self._ask(self._client, self._key, conversation)
        except self._sdk.APIStatusError as error:
            status = error.status_code
            reason = _(_BY_STATUS.get(status, N_("The request failed (status {status}).")))
            raise NoAnswer(reason.format(status=status), is_lasting=status in (401, 403)) from None
        except self._sdk.APITimeoutError:
            raise no_answer_in_time() from None
        except (self._sdk.APIConnectionError, web.WebError):
            raise NoAnswer(_("{host} cannot be reached.").format(host=host)) from None
        except Exception:  # the SDKs do not check a reply's shape, so anything can go wrong
            raise NoAnswer(_("The reply cannot be read.")) from None

    def close(self) -> None:
        self._client.close()


def _ask_openai(client: Any, key: ModelKey, conversation: Chat) -> Reply:
    messages = [_said("system", conversation.instruction), _said("user", conversation.question)]
    for past in conversation.rounds:
        if past.reply.key_id != key.id:
            messages.append(_said("user", past.retold()))
            continue
        messages.append(past.reply.message)
        for call, result in zip(past.reply.calls, past.results, strict=True):
            messages.append({**_said("tool", result), "tool_call_id": call.id})
    # OpenAI has retired the older name, and some compatible servers know no other.
    budget = "max_completion_tokens" if key.provider is OPENAI else "max_tokens"
    options: dict[str, Any] = {budget: _output_tokens(key)}
    if conversation.has_tool:
        tool = {"name": chat.TOOL, "description": chat.TOOL_DESCRIPTION}
        function = {**tool, "parameters": chat.TOOL_PARAMETERS}
        options["tools"] = [{"type": "function", "function": function}]
    if conversation.must_answer:
        messages.append(_said("user", chat.ANSWER_NOW))
        options["tool_choice"] = "none"
    completion = client.chat.completions.create(model=key.used_model, messages=messages, **options)
    message = completion.choices[0].message
    calls = tuple(
        _call(each.id, each.function.name, _arguments(each.function.arguments))
        for each in message.tool_calls or ()
    )
    return Reply(
        key.id,
        (message.content or "").strip(),
        calls,
        message.model_dump(exclude_none=True, warnings=False),
        _tokens(completion.usage, "prompt_tokens", "completion_tokens"),
    )


def _ask_anthropic(client: Any, key: ModelKey, conversation: Chat) -> Reply:
    messages = [_said("user", conversation.question)]
    for past in conversation.rounds:
        if past.reply.key_id != key.id:
            messages.append(_said("user", past.retold()))
            continue
        results = [
            {"type": "tool_result", "tool_use_id": call.id, "content": result}
            for call, result in zip(past.reply.calls, past.results, strict=True)
        ]
        messages += [_said("assistant", past.reply.message), _said("user", results)]
    options: dict[str, Any] = {
        "system": conversation.instruction,
        "max_tokens": _output_tokens(key),
    }
    if conversation.has_tool:
        tool = {"name": chat.TOOL, "description": chat.TOOL_DESCRIPTION}
        options["tools"] = [{**tool, "input_schema": chat.TOOL_PARAMETERS}]
    if conversation.must_answer:
        messages.append(_said("user", chat.ANSWER_NOW))
        options["tool_choice"] = {"type": "none"}
    message = client.messages.create(model=key.used_model, messages=messages, **options)
    blocks = message.content
    return Reply(
        key.id,
        "".join(block.text for block in blocks if block.type == "text").strip(),
        tuple(_call(each.id, each.name, each.input) for each in blocks if each.type == "tool_use"),
        blocks,
        _tokens(message.usage, "input_tokens", "output_tokens"),
    )


def _said(role: str, content: object) -> dict[str, Any]:
    return {"role": role, "content": content}


def _output_tokens(key: ModelKey) -> int:
    return REASONING_TOKENS if key.reasons else OUTPUT_TOKENS


def _arguments(text: str) -> object:
    try:
        return json.loads(text)
    except ValueError:
        return None


def _call(call_id: str, name: str, arguments: object) -> ToolCall:
    url = arguments.get("url") if name == chat.TOOL and isinstance(arguments, dict) else None
    return ToolCall(call_id, url if isinstance(url, str) else None)


def _tokens(usage: object, *names: str) -> tuple[int | None, int | None]:
    counts = (getattr(usage, name, None) for name in names)
    taken, given = (n if isinstance(n, int) and 0 <= n < 2**31 else None for n in counts)
    return taken, given
