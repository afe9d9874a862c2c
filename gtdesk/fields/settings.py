"""The settings of fields and language models."""

from gtdesk.fields.providers import PROVIDERS, check_names
from gtdesk.i18n import N_
from gtdesk.settings import Setting, SettingTable

TITLE = N_("Fields and language models")

RECREATE_GENERAL = Setting(
    "gt.udf.general.recreate",
    0,
    title=N_("Recreate the general fields"),
    explanation=N_(
        "Above 0, the next daily run of"
        " “Fill user-defined fields” determines all Yahoo links and earnings dates"
        " anew, and sets this back to 0."
    ),
    table=SettingTable.GT,
)

LOOKUP_DAYS = Setting(
    "gt.udf.fill.resolver.refresh.days",
    30,
    title=N_("Days until a lookup is repeated"),
    explanation=N_("For Lookup fields that have no fill period of their own."),
    limits=(1, 3650),
)

MOST_PER_RUN = Setting(
    "gt.ai.suggest.max.per.run",
    50,
    title=N_("Securities per language-model run"),
    explanation=N_(
        "A run of “Language-model proposals”"
        " asks for at most this many values. The rest follow later."
    ),
    table=SettingTable.GT,
    limits=(1, 500),
)

ALLOWED_PROVIDERS = Setting(
    "gt.ai.tenant.providers",
    ",".join(PROVIDERS),
    title=N_("Language-model providers that may be used"),
    explanation=N_(
        "Keys of other providers are passed over. “ollama” stands for any OpenAI-compatible server."
    ),
    check=check_names,
)

REQUEST_LOG_DAYS = Setting(
    "gt.ai.request.log.retention.days",
    90,
    title=N_("Days to keep the log of language-model requests"),
    explanation=N_("The log holds the time, model and tokens of each request, and no content."),
    limits=(1, 3650),
)
