"""A price file on this computer or on the web. Its path or address is the instrument's symbol.

An address that holds a password or key is kept in the keyring, and the store gets it masked.
"""

from datetime import date
from pathlib import Path

from gtdesk.csv_files.files import MOST_MEGABYTES, decoded, text_in
from gtdesk.errors import DeskError
from gtdesk.i18n import N_, _
from gtdesk.market.codes import Feed
from gtdesk.market.connectors import Connector
from gtdesk.market.connectors.client import ConnectorClient, KeyUnusable
from gtdesk.market.connectors.units import Units
from gtdesk.market.feeds import Listing
from gtdesk.market.prices import Close
from gtdesk.store.masking import MASK, masked
from gtdesk.store.secrets import Secret


class CsvClient(ConnectorClient):
    most_megabytes = MOST_MEGABYTES

    def closes(self, listing: Listing, first: date, last: date) -> list[Close]:
        from gtdesk.market.price_files import read_prices  # every start loads the connectors

        place = self._unmasked(listing) if MASK in listing.symbol else listing.symbol
        text = self._download(place) if _is_url(place) else text_in(Path(place))
        file = read_prices(text, currency=listing.pair[1] if listing.pair else listing.currency)
        for line, cause in file.problems:
            raise DeskError(_("Line {line}: {cause}").format(line=line, cause=cause))
        closes = [close for close in file.closes if first <= close.day <= last]
        return Units.of(listing, None).closes(closes)

    def _unmasked(self, listing: Listing) -> str:
        try:
            address = _secret(listing.id).require(self.run.store_name)
        except DeskError as missing:
            raise KeyUnusable(str(missing)) from None
        if masked(address) != listing.symbol:  # edited since, or replaced by an import
            raise KeyUnusable(
                _("The address has changed; enter it again with its password or key.")
            )
        return address

    def _download(self, address: str) -> str:
        reply = self.get(address)
        text = decoded(reply.content)
        if text.lstrip().startswith("<"):
            raise DeskError(
                _("{host} sent a web page, not a CSV file.").format(host=reply.url.host)
            )
        return text


def _is_url(text: str) -> bool:
    return text.lower().startswith(("http://", "https://"))


def _secret(instrument_id: int) -> Secret:
    return Secret(f"csv-address-{instrument_id}", N_("The address with its password or key"))


def _hide_secret(store_name: str, instrument_id: int, symbol: str) -> str:
    address = symbol.strip()
    if not _is_url(address) or masked(address) == address:
        return symbol
    _secret(instrument_id).write(store_name, address)
    return masked(address)


def _check_symbol(listing: Listing, symbol: str) -> None:
    if not (_is_url(symbol) or Path(symbol).is_absolute()):
        problem = _("{instrument} needs the full path of a file, or a web address.")
        raise DeskError(problem.format(instrument=listing.name))


CSV = Connector(
    id="desk.csv",
    title=N_("CSV file or URL"),
    client=CsvClient,
    feeds=(Feed.HISTORY,),
    adjusts_for_splits=False,
    has_one_host=False,
    symbol_label=N_("Full path or web address"),
    pairs_need_symbol=True,
    check_symbol=_check_symbol,
    hide_secret=_hide_secret,
)
