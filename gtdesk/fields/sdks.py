"""Sends one round of a chat through a provider's own SDK. The SDKs take seconds to import."""

import json
import os
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any
from urllib.parse import urljoin, urlsplit

from gtdesk import tls, web
from gtdesk.fields import chat
from gtdesk.fields.chat import Chat, Reply, ToolCall
from gtdesk.fields.failures import NoAnswer, QuestionFailed, no_answer_in_time, refusal
from gtdesk.fields.keys import ModelKey, UsableKey
from gtdesk.fields.providers import ANTHROPIC, COMPATIBLE, OPENAI
from gtdesk.i18n import _, grouped

SECONDS = 60.0
OUTPUT_TOKENS, REASONING_TOKENS, MOST_TOKENS = 1000, 4000, 8000
_SDK_VARIABLES = ("OPENAI_", "ANTHROPIC_")
# Mistral and Anthropic have a word of their own for a full context.
_CUT_OFF = ("length", "model_length", "max_tokens", "model_context_window_exceeded")
_BROKEN_OFF = (*_CUT_OFF, "content_filter", "refusal", "error")
_CHARACTERS_PER_TOKEN = 3  # pages full of figures have fewer than prose
_SMALLEST_CONTEXT = 2048


@dataclass
class _RequestTerms:
    """What is asked of a model. Its replies adjust that for the rest of the run."""

    output_tokens: int
    reasons_beside_tools: bool = True


class ModelClient:
    """The connection of one key. Making it sends nothing."""

    def __init__(self, access: UsableKey) -> None:
        # The SDKs would take keys, addresses, headers and log levels from these.
        for name in [name for name in os.environ if name.startswith(_SDK_VARIABLES)]:
            os.environ.pop(name, None)
        self._key, self._token = access.key, access.token
        self._terms = _RequestTerms(REASONING_TOKENS if self._key.reasons else OUTPUT_TOKENS)
        self._sdk: Any
        self._ask: Callable[[Any, ModelKey, _RequestTerms, Chat], Reply]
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
                verify=tls.client_context(),
                mounts=web.PLAIN_HTTP_WITHOUT_PROXY,
                **web.route(),
            ),
        )

    def ask(self, conversation: Chat) -> Reply:
        """Raises only `NoAnswer`."""
        host = urlsplit(self._key.used_address).hostname or ""
        try:
            web.check_allowed(host)
            return self._ask(self._client, self._key, self._terms, conversation)
        except NoAnswer:
            raise
        except self._sdk.APIStatusError as error:
            raise self._refusal(error.response) from None
        except self._sdk.APITimeoutError:
            raise no_answer_in_time() from None
        except (self._sdk.APIConnectionError, web.WebError) as error:
            cause = web.distrust(error, host) or _("{host} cannot be reached.").format(host=host)
            raise NoAnswer(cause) from None
        except Exception:  # the SDKs do not check a reply's shape, so anything can go wrong
            raise NoAnswer(_("The reply cannot be read.")) from None

    def after_breaking_off(self, word: str) -> NoAnswer:
        """If tokens ran out, allows the most from now on, since thinking uses them up unseen."""
        if word not in _CUT_OFF:
            return QuestionFailed(_("The provider ended the answer: {reason}.").format(reason=word))
        had, self._terms.output_tokens = self._terms.output_tokens, MOST_TOKENS
        reason = _("The answer was cut off; it may have {most} tokens.").format(most=grouped(had))
        return QuestionFailed(reason, wait=0 if had < MOST_TOKENS else None)

    def close(self) -> None:
        self._client.close()

    def _refusal(self, reply: Any) -> NoAnswer:
        failure = refusal(reply, self._token)
        # Newer models of OpenAI demand this value beside tools, and older ones refuse it.
        if "reasoning_effort to 'none'" in str(failure) and self._terms.reasons_beside_tools:
            self._terms.reasons_beside_tools = False
            return NoAnswer(str(failure), wait=0)
        return failure


def _ask_openai(client: Any, key: ModelKey, terms: _RequestTerms, conversation: Chat) -> Reply:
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
    options: dict[str, Any] = {budget: terms.output_tokens}
    if conversation.has_tool:
        tool = {"name": chat.TOOL, "description": chat.TOOL_DESCRIPTION}
        function = {**tool, "parameters": chat.TOOL_PARAMETERS}
        options["tools"] = [{"type": "function", "function": function}]
        if not terms.reasons_beside_tools:
            options["reasoning_effort"] = "none"
    if conversation.must_answer:
        messages.append(_said("user", chat.ANSWER_NOW))
        options["tool_choice"] = "none"
    if key.provider is COMPATIBLE:
        _check_context(client, key, messages)
    raw = client.chat.completions.with_raw_response.create(
        model=key.used_model, messages=messages, **options
    )
    completion = raw.parse()
    if getattr(completion, "error", None):  # a gateway may send it with status 200
        raise refusal(raw.http_response, client.api_key)
    message = completion.choices[0].message
    ending = "refusal" if message.refusal else completion.choices[0].finish_reason
    calls = tuple(
        _call(each.id, each.function.name, _arguments(each.function.arguments))
        for each in message.tool_calls or ()
    )
    return Reply(
        key.id,
        _text_of(message.content),
        calls,
        message.model_dump(exclude_none=True, warnings=False),
        _tokens(completion.usage, "prompt_tokens", "completion_tokens"),
        ending if ending in _BROKEN_OFF else None,
    )


def _ask_anthropic(client: Any, key: ModelKey, terms: _RequestTerms, conversation: Chat) -> Reply:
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
        "max_tokens": terms.output_tokens,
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
        message.stop_reason if message.stop_reason in _BROKEN_OFF else None,
    )


def _said(role: str, content: object) -> dict[str, Any]:
    return {"role": role, "content": content}


def _text_of(content: str | list[dict[str, Any]] | None) -> str:
    """Mistral's reasoning models send a list, of their thinking and their text."""
    if isinstance(content, list):
        content = "".join(part["text"] for part in content if part["type"] == "text")
    return (content or "").strip()


def _check_context(client: Any, key: ModelKey, messages: list[dict[str, Any]]) -> None:
    """Ollama drops what does not fit, without a word. A request cannot ask for more room."""
    from openai import APIStatusError

    needed = len(json.dumps(messages, ensure_ascii=False)) // _CHARACTERS_PER_TOKEN
    if needed <= _SMALLEST_CONTEXT:
        return
    try:
        loaded = client.get(urljoin(key.used_address.rstrip("/"), "api/ps"), cast_to=object)
        sizes = {each["name"].lower(): each["context_length"] for each in loaded["models"]}
    except (APIStatusError, LookupError, TypeError):  # it is not Ollama, or an old one
        return
    size = sizes.get(name := key.used_model.lower()) or sizes.get(f"{name}:latest")
    if size and needed > size:
        raise QuestionFailed(
            _(
                "The pages need about {needed} tokens, but Ollama gives the model {size}. Raise"
                " its context length to 32768, in its settings or with OLLAMA_CONTEXT_LENGTH."
            ).format(needed=grouped(needed), size=grouped(size))
        )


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
