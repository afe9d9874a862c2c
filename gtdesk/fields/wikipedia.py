"""Finds the Wikipedia articles of securities through Wikidata, which knows ISINs."""

import re
from collections.abc import Sequence
from functools import partial
from typing import Any

import httpx

from gtdesk import web
from gtdesk.i18n import _
from gtdesk.rate_limit import RateLimiter
from gtdesk.stoppable import POLL_SECONDS, CheckStop, pause, stoppable

API = "https://www.wikidata.org/w/api.php"
ISIN_CLAIM = "P946"
ISINS_PER_SEARCH = 15  # a search may have 300 characters
MOST_ENTITIES = 50  # in one request
PACE = {60: 9}  # Wikimedia allows 10 requests a minute to an agent without contact details

_requests = RateLimiter()


class AskedToWait(web.WebError):
    """Wikidata wants no further request for a long time."""


class Wikipedia:
    def __init__(
        self, client: web.HttpClient, languages: Sequence[str], check_stop: CheckStop
    ) -> None:
        self._client = client
        self._sites = [f"{language.replace('-', '_')}wiki" for language in languages]
        self._check_stop = check_stop

    def articles(self, isins: Sequence[str | None]) -> list[str | None]:
        """One for each of up to `ISINS_PER_SEARCH`: None unless exactly one entity carries it.

        Raises `WebError` if that is unknown.
        """
        valid = [isin for isin in isins if isin and re.fullmatch("[A-Z0-9]{12}", isin)]
        try:
            entities = self._entities(valid) if valid else []
            found = {isin: self._article(isin, entities) for isin in valid}
        except (AttributeError, LookupError, TypeError, ValueError):
            raise web.not_understood("Wikidata") from None
        return [found.get(isin or "") for isin in isins]

    def _article(self, isin: str, entities: list[Any]) -> str | None:
        carriers = [entity for entity in entities if _carries(entity, isin)]
        links = (carriers[0].get("sitelinks") or {}) if len(carriers) == 1 else {}
        return next((str(links[site]["url"]) for site in self._sites if site in links), None)

    def _entities(self, isins: Sequence[str]) -> list[Any]:
        search = "haswbstatement:" + "|".join(f"{ISIN_CLAIM}={isin}" for isin in isins)
        hits = self._call(action="query", list="search", srsearch=search, srlimit=MOST_ENTITIES)
        if "continue" in hits:  # an ISIN would seem to have no carrier, or only one
            raise web.not_understood("Wikidata")
        if not (ids := [hit["title"] for hit in hits["query"]["search"]]):
            return []
        found = self._call(action="wbgetentities", ids="|".join(ids), props="claims|sitelinks/urls")
        return [found["entities"][id_] for id_ in ids]

    def _call(self, **parameters: str | int) -> Any:
        reply = self._get(parameters)
        if (wait := web.seconds_to_wait(reply)) is not None:
            if wait > web.LONGEST_WAIT_SECONDS:
                sentence = _("Wikidata takes no requests for {seconds} s.")
                raise AskedToWait(sentence.format(seconds=f"{wait:.0f}"))
            pause(wait, self._check_stop)
            reply = self._get(parameters)
        answer = web.successful(reply).json()
        if "error" in answer:
            raise web.WebError(
                _("Wikidata reported the error {code}.").format(code=answer["error"]["code"])
            )
        return answer

    def _get(self, parameters: dict[str, str | int]) -> httpx.Response:
        while not _requests.try_acquire(PACE):
            pause(POLL_SECONDS, self._check_stop)
        get = partial(self._client.get, API, params={**parameters, "format": "json"})
        return stoppable(get, self._check_stop)


def _carries(entity: Any, isin: str) -> bool:
    claims = (entity.get("claims") or {}).get(ISIN_CLAIM, ())
    return any(claim["mainsnak"].get("datavalue", {}).get("value") == isin for claim in claims)
