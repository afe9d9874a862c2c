"""Finds the Wikipedia article of a security through Wikidata, which knows ISINs."""

import re
import time
from collections.abc import Sequence
from typing import Any

from gtdesk import web
from gtdesk.i18n import _

API = "https://www.wikidata.org/w/api.php"
PAUSE_SECONDS = 0.25
ISIN_CLAIM = "P946"


class Wikipedia:
    def __init__(self, client: web.HttpClient, languages: Sequence[str]) -> None:
        self._client = client
        self._sites = [f"{language.replace('-', '_')}wiki" for language in languages]
        self._next_call_at = 0.0

    def article(self, isin: str | None) -> str | None:
        """None unless exactly one entity carries the ISIN. Raises `WebError` if that is unknown."""
        if isin is None or not re.fullmatch("[A-Z0-9]{12}", isin):
            return None
        try:
            carriers = [entity for entity in self._entities(isin) if _carries(entity, isin)]
            links = (carriers[0].get("sitelinks") or {}) if len(carriers) == 1 else {}
            return next((str(links[site]["url"]) for site in self._sites if site in links), None)
        except (AttributeError, LookupError, TypeError, ValueError):
            raise web.not_understood("Wikidata") from None

    def _entities(self, isin: str) -> list[Any]:
        search = f"haswbstatement:{ISIN_CLAIM}={isin}"
        hits = self._call(action="query", list="search", srsearch=search)["query"]["search"]
        if not hits:
            return []
        ids = "|".join(hit["title"] for hit in hits)
        found = self._call(action="wbgetentities", ids=ids, props="claims|sitelinks/urls")
        return list(found["entities"].values())

    def _call(self, **parameters: str) -> Any:
        time.sleep(max(self._next_call_at - time.monotonic(), 0))
        try:
            reply = self._client.get(API, params={**parameters, "format": "json"})
        finally:
            self._next_call_at = time.monotonic() + PAUSE_SECONDS
        answer = web.successful(reply).json()
        if "error" in answer:
            raise web.WebError(
                _("Wikidata reported the error {code}.").format(code=answer["error"]["code"])
            )
        return answer


def _carries(entity: Any, isin: str) -> bool:
    claims = (entity.get("claims") or {}).get(ISIN_CLAIM, ())
    return any(claim["mainsnak"].get("datavalue", {}).get("value") == isin for claim in claims)
