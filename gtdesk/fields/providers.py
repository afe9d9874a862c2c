"""The providers of language models, under GT's names."""

from dataclasses import KW_ONLY, dataclass

from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _


@dataclass(frozen=True)
class ModelProvider:
    name: str
    title: str  # marked with `N_`
    _: KW_ONLY
    address: str = ""
    default_model: str = ""
    reasons: bool = False  # its usual models think before they answer, which takes tokens


ANTHROPIC = ModelProvider(
    "anthropic", "Anthropic", address="https://api.anthropic.com", default_model="claude-haiku-4-5"
)
OPENAI = ModelProvider(
    "openai",
    "OpenAI",
    address="https://api.openai.com/v1",
    default_model="gpt-5.4-mini",
    reasons=True,
)
GEMINI = ModelProvider(
    "gemini",
    "Gemini",
    address="https://generativelanguage.googleapis.com/v1beta/openai/",
    default_model="gemini-flash-latest",
    reasons=True,
)
COMPATIBLE = ModelProvider(
    "ollama", N_("Ollama or compatible"), address="http://localhost:11434/v1"
)

PROVIDERS = {each.name: each for each in (ANTHROPIC, OPENAI, GEMINI, COMPATIBLE)}


def provider_named(name: str) -> ModelProvider:
    """The provider with this name, or a placeholder for one that only a newer GT knows."""
    return PROVIDERS.get(name) or ModelProvider(name, name)


def names_in(text: str) -> list[str]:
    return text.lower().replace(",", " ").split()


def check_names(text: str) -> None:
    if not set(names_in(text)) <= PROVIDERS.keys():
        raise DeskError(_("Enter some of {names}.").format(names=", ".join(PROVIDERS)))
