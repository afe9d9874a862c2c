"""`gtdesk connector`: shows and assigns connectors, and finds symbols."""

from typing import Annotated

import typer

from gtdesk.cli.options import AsJson, open_desk, print_json, print_table
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.market.codes import Feed

app = typer.Typer(name="connector", help="List and assign connectors, and find symbols.")

FEEDS = {
    "history": Feed.HISTORY,
    "last-price": Feed.QUOTE,
    "splits": Feed.SPLITS,
    "dividends": Feed.DIVIDENDS,
}

Instrument = Annotated[
    str, typer.Argument(metavar="INSTRUMENT", help="Its id, ISIN or name, or a pair as EUR/CHF.")
]
ConnectorId = Annotated[
    str, typer.Argument(metavar="CONNECTOR", help="The end of its id, such as yahoo or six.")
]


@app.command("list")
def list_feeds(context: typer.Context, as_json: AsJson = False) -> None:
    """Show the connector and symbol of each feed of the instruments that are still traded."""
    from gtdesk.desk import connectors

    words = {feed: word for word, feed in FEEDS.items()}
    rows = [
        {
            "id": row.listing.id,
            "instrument": row.listing.name,
            "feed": words[row.listing.feed],
            "connector": row.listing.connector_id,
            "symbol": row.shown_symbol,
            "usable": row.listing.connector is not None,
            "cause": row.cause,
        }
        for connector in connectors.overview(open_desk(context))
        for row in connector.feeds
    ]
    if as_json:
        print_json(rows)
    else:
        keys = ("id", "instrument", "feed", "connector", "symbol", "cause")
        cells = [[str(row[key] or "") for key in keys] for row in rows]
        print_table([key.capitalize() for key in keys], cells)


@app.command()
def find(
    context: typer.Context,
    instrument: Instrument,
    text: Annotated[
        str, typer.Argument(metavar="[TEXT]", help="By default its ISIN or name.")
    ] = "",
) -> None:
    """Search for a security's symbol."""
    from gtdesk.desk import connectors, symbol_search

    desk = open_desk(context)
    id_ = connectors.instrument_named(desk, instrument)
    found = symbol_search.search(desk, id_, text or symbol_search.search_text(desk, id_))
    rows = [[each.short_id, *match] for each, match in found.candidates]
    print_table(["Connector", "Symbol", "Exchange", "Name"], rows)
    if found.troubles:
        raise DeskError(" ".join(found.troubles))


@app.command()
def preview(
    context: typer.Context,
    instrument: Instrument,
    connector: ConnectorId,
    symbol: Annotated[str, typer.Argument(metavar="SYMBOL")],
) -> None:
    """Show a symbol's last closes beside your trades. Nothing is stored."""
    from gtdesk.desk import connectors, symbol_search

    desk = open_desk(context)
    id_ = connectors.instrument_named(desk, instrument)
    shown = symbol_search.preview(desk, id_, connectors.connector_named(desk, connector), symbol)
    rows = [[str(each or "") for each in line] for line in shown.lines]
    print_table(["Date", f"Close in {shown.currency}", "Your trade"], rows)


@app.command("set")
def set_connector(
    context: typer.Context,
    instrument: Instrument,
    connector: ConnectorId,
    symbol: Annotated[
        str, typer.Argument(metavar="[SYMBOL]", help="By default the suggestion.")
    ] = "",
    feed: Annotated[
        list[str] | None,
        typer.Option(metavar="|".join(FEEDS), help="By default all that the connector has."),
    ] = None,
) -> None:
    """Give an instrument this connector, or `none`, and queue its loads."""
    from gtdesk.desk import connectors
    from gtdesk.desk.connectors import Assignment

    if set(feed or ()) - FEEDS.keys():
        raise DeskError(_("A feed is one of {feeds}.").format(feeds=", ".join(FEEDS)))
    desk = open_desk(context)
    id_ = connectors.instrument_named(desk, instrument)
    chosen = None if connector == "none" else connectors.connector_named(desk, connector)
    if chosen and not symbol:
        symbol = connectors.suggested_symbols(desk, chosen, [id_])[id_]
    own = [row.listing.feed for row in connectors.feeds_of(desk, id_)]
    offered = [each for each in own if chosen is None or each in chosen.feeds]
    if lacking := [word for word in feed or () if FEEDS[word] not in own]:
        raise DeskError(_("A currency pair has no {feed}.").format(feed=lacking[0]))
    wanted = [FEEDS[word] for word in feed] if feed else offered
    connectors.assign(
        desk, [Assignment(id_, each, chosen.id if chosen else None, symbol) for each in wanted]
    )
    for row in connectors.feeds_of(desk, id_):
        source = row.listing.connector_name or _("No connector")
        typer.echo(f"{row.listing.feed.label}: {source} {row.shown_symbol}".rstrip())


@app.command()
def allow(
    context: typer.Context,
    connector: ConnectorId,
    hosts: Annotated[list[str] | None, typer.Argument(metavar="HOST...")] = None,
) -> None:
    """Allow a generic connector to call its hosts, all of which you must name."""
    from gtdesk.desk import generic_connectors

    desk = open_desk(context)
    rows = {row.short_id: row for row in generic_connectors.listed(desk)}
    if connector not in rows:
        raise DeskError(_("There is no connector {name}.").format(name=connector))
    needed = rows[connector].unallowed_hosts
    if not set(needed) <= set(hosts or ()):
        sentence = _("It would call {hosts}; name them after the connector to allow that.")
        raise DeskError(sentence.format(hosts=" ".join(needed)))
    generic_connectors.allow(desk, generic_connectors.Permission(connector, needed))
    typer.echo(_("Allowed") + ": " + ", ".join(rows[connector].hosts))
