"""Takes secrets out of text that came from a GT server: in URLs, headers and traces."""

import re

MASK = "***"
TOKEN_PARAMETER = "tokenThis"  # the GTNet message parameter that carries a peer's token

_SECRET_NAME = r"(?:api[_-]?key|access[_-]?key|token|secret|password|passwd|pwd|signature)"
# Neither a placeholder, such as {apiKey}, nor the value of a switch, such as fetchToken=true.
_VALUE = r"""(?!\{\w+\}|(?:true|false)(?![\w.~%+/=-]))[^\s&"'<>,;)}\]]+"""

# What each pattern matches after its first group is the secret.
_SECRETS = [
    re.compile(pattern, re.IGNORECASE)
    for pattern in (
        r"""(://)[^\s/"'<>?#]{1,300}(?=@)""",
        rf"((?:[?&]|&amp;)[\w-]{{0,30}}{_SECRET_NAME}=){_VALUE}",
        r"((?:[?&]|&amp;)(?:key|auth|appid|app_id)=)[\w%-]{16,}",  # a short one names a series
        r"""(\bAuthorization["']?[:=] ?["'\[]{0,2}(?:Bearer |Basic |Token )?)[\w.~+/=-]{8,}""",
        r"(\bBearer )[\w.~+/=-]{20,}",
        rf"""(\b(?:api[_-]?key|x-auth-token)["']? ?[:=] ?["'\[]{{0,2}}){_VALUE}""",
        rf"""("\w{{0,30}}{_SECRET_NAME}" ?: ?")(?!\{{\w+\}}")[^"]+""",
        rf"""({TOKEN_PARAMETER}["']? ?[:=] ?(?:\w*[{{\[(] ?"?\w+"? ?[:=] ?)?["']?){_VALUE}""",
    )
]


def masked(text: str) -> str:
    """`text` with each credential, API key or token that it recognises replaced by `MASK`."""
    if ":" in text or "=" in text or "earer " in text:
        for secret in _SECRETS:
            text = secret.sub(rf"\1{MASK}", text)
    return text
