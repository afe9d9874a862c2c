"""Desks that are GTNet peers on loopback, and a server that stands in for any other peer."""

import json
import socket
import threading
from contextlib import ExitStack, closing, contextmanager, suppress
from dataclasses import replace
from datetime import UTC, date, datetime
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import httpx
from sqlalchemy import insert, select, update

from gtdesk import clock
from gtdesk.desk import Desk, gtnet, gtnet_views
from gtdesk.gtnet import peers, tokens
from gtdesk.gtnet.codes import PRICE_KINDS, Accepts, OnlineStatus, ServiceState
from gtdesk.gtnet.listener import Listener
from gtdesk.gtnet.own import Setup
from gtdesk.market import prices
from gtdesk.market.codes import Source
from gtdesk.market.pairs import ensure_pair
from gtdesk.store.schema.calendars import exchange
from gtdesk.store.schema.market import asset_class, instrument, security
from gtdesk.tasks.gtnet import QueuedFollowUps
from tests.support import DATA
from tests.support.servers import free_port

MONDAY = datetime(2026, 11, 2, 10, tzinfo=UTC)
ISIN = "XS0000000009"
OUR_TOKEN, THEIR_TOKEN = "a" * 31 + "1", "b" * 31 + "2"
RECEIVES = {"receives_quotes": True, "receives_history": True}
SENDS = {"sends_quotes": True, "sends_history": True}


def example(number):
    (path,) = (DATA / "gtnet").glob(f"{number:02}-*.json")
    return json.loads(path.read_text())


def join(desk, address=None, **choices):
    """Set GTNet up, serving both kinds on a free port. Returns the desk's address."""
    port = free_port()
    setup = Setup(address or f"http://127.0.0.1:{port}", True, True, port=port, served=PRICE_KINDS)
    gtnet.set_up(desk, replace(setup, **{"keeps_log": True, **choices}))
    return setup.address


def change_setup(desk, **choices):
    gtnet.set_up(desk, replace(gtnet.setup(desk), **choices))


def address_of(desk):
    return gtnet.setup(desk).address


@contextmanager
def listening(desk):
    """Yields a function that posts to the desk's listener."""
    port = gtnet.setup(desk).port
    with (
        closing(Listener(desk.store, "127.0.0.1", port, QueuedFollowUps())),
        httpx.Client(trust_env=False, verify=False, timeout=60) as client,
    ):

        def post(body, token=THEIR_TOKEN):
            content = json.dumps(body) if isinstance(body, dict) else body
            headers = {"Authorization": token} if token else {}
            url = f"http://127.0.0.1:{port}/m2m/gtnet"
            return client.post(url, content=content, headers=headers)

        yield post


def is_open(port):
    """It awaits an answer: asyncio leaks a connection that it accepts while closing."""
    with suppress(ConnectionError), socket.create_connection(("127.0.0.1", port), 60) as probe:
        probe.sendall(b"GET / HTTP/1.0\r\n\r\n")
        return bool(probe.recv(1))
    return False


def befriend(desk, address, granted=PRICE_KINDS, issued=THEIR_TOKEN, **options):
    """As after a handshake: the peer presents `issued`, and we present `OUR_TOKEN`."""
    peer_id = gtnet.save_peer(desk, None, address, **options)
    with desk.store.write() as db:
        tokens.establish(db, peer_id, issued=issued, theirs=OUR_TOKEN)
        peers.set_status(db, peer_id, OnlineStatus.ONLINE)
        peers.set_grants(db, peer_id, granted, granted=True)
        for kind in PRICE_KINDS:
            peers.save_service(db, peer_id, kind, accepts=Accepts.OPEN, state=ServiceState.OPEN)
    return peer_id


def connect(asking, asked):
    """Handshake and an agreed exchange. Returns each one's id of the other."""
    back = gtnet.save_peer(asked, None, address_of(asking))
    forth = gtnet.save_peer(asking, None, address_of(asked))
    gtnet.shake_hands(asking, forth)
    gtnet.request_data(asking, forth, PRICE_KINDS)
    gtnet.answer_request(asked, gtnet_views.threads(asked, back)[0].id, accept=True)
    return forth, back


def envelope(sender, code, **fields):
    stamp = clock.now().strftime("%Y-%m-%dT%H:%M:%S")
    return {"sourceDomain": sender, "messageCode": code, "timestamp": stamp, **fields}


def with_parameters(**values):
    return {"gtNetMessageParamMap": {name: {"paramValue": v} for name, v in values.items()}}


def peer_row(desk, peer_id):
    return next(row for row in gtnet_views.peer_rows(desk) if row.id == peer_id)


def add_security(desk, isin=ISIN, **options):
    """On the Swiss exchange. `closes` maps days to prices, and `quote` is a time and a price."""
    with desk.store.write() as db:
        return _insert_security(db, isin, **options)


def add_securities(desk, count, **options):
    """Returns them as the protocol names them."""
    isins = [f"LU{number:010}" for number in range(count)]
    with desk.store.write() as db:
        for isin in isins:
            _insert_security(db, isin, **options)
    return [{"isin": isin, "currency": "CHF"} for isin in isins]


def _insert_security(db, isin, *, closes=(), source=Source.CONNECTOR, quote=None, **columns):
    added = insert(instrument).values(kind="S", **columns).returning(instrument.c.id)
    security_id = db.scalar(added)
    db.execute(
        insert(security).values(
            id=security_id,
            name=f"Fund {isin}",
            isin=isin,
            currency="CHF",
            exchange_id=db.scalar(select(exchange.c.id).filter_by(mic="XSWX")),
            asset_class_id=db.scalar(select(asset_class.c.id).limit(1)),
            active_from=date(2015, 1, 5),
            active_until=date(2099, 1, 1),
        )
    )
    _price(db, security_id, closes, source, quote)
    return security_id


def add_pair(desk, source, target, *, closes=(), quote=None, **columns):
    with desk.store.write() as db:
        pair_id = ensure_pair(db, source, target)
        db.execute(update(instrument).filter_by(id=pair_id).values(note=None, **columns))
        _price(db, pair_id, closes, Source.CONNECTOR, quote)
    return pair_id


def closes_of(desk, instrument_id):
    with desk.store.read() as db:
        found = prices.closes_between(db, instrument_id, date.min, date.max)
    return {close.day.isoformat(): close.close for close in found}


def last_price_of(desk, instrument_id):
    with desk.store.read() as db:
        return db.scalar(select(instrument.c.last_price).filter_by(id=instrument_id))


def _price(db, instrument_id, closes, source, quote):
    listed = [
        prices.Close(date.fromisoformat(day), *(value if isinstance(value, tuple) else [value]))
        for day, value in dict(closes).items()
    ]
    prices.store_closes(db, instrument_id, listed, source)
    if quote:
        quoted = {"quoted_at": quote[0], "last_price": quote[1]}
        db.execute(update(instrument).filter_by(id=instrument_id).values(quoted))


class StandIn:
    """Answers with `reply(request)`: an envelope, or a status and a body. By default, code 21."""

    def __init__(self):
        self.requests, self.tokens = [], []
        self.reply = lambda request: envelope(self.address, 21)
        stand_in = self

        class Handler(BaseHTTPRequestHandler):
            def do_POST(self):
                request = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
                stand_in.requests.append(request)
                stand_in.tokens.append(self.headers["Authorization"])
                reply = stand_in.reply(request) if self.path == "/m2m/gtnet" else (404, "")
                status, body = (200, json.dumps(reply)) if isinstance(reply, dict) else reply
                self.send_response(status)
                self.send_header("Location", "/elsewhere")
                self.send_header("Content-Length", str(len(body.encode())))
                self.end_headers()
                self.wfile.write(body.encode())

            def log_message(self, *arguments):
                pass

        self._server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
        self.address = f"http://127.0.0.1:{self._server.server_port}"
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()

    @property
    def codes(self):
        return [request["messageCode"] for request in self.requests]

    def close(self):
        self._server.shutdown()
        self._server.server_close()


class Network(ExitStack):
    """Makes desks and stand-ins, and closes them."""

    def __init__(self, folder, template):
        super().__init__()
        self._folder, self._template = folder, template

    def desk(self, address=None, **choices):
        path = self._folder / f"peer-{len(list(self._folder.glob('peer-*.db')))}.db"
        path.write_bytes(self._template)
        desk = self.enter_context(Desk.open(path))
        join(desk, address, **choices)
        return desk

    def listening_desk(self, **choices):
        desk = self.desk(**choices)
        self.enter_context(listening(desk))
        return desk

    def stand_in(self):
        return self.enter_context(closing(StandIn()))
