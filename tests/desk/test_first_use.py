"""A new store belongs to the person who has opened it."""

from gtdesk import i18n
from gtdesk.desk import Desk, fields, overview, owners
from gtdesk.ledger.owners import Client


def test_the_administrator_reads_the_windows_language_and_owns_the_first_client(sqlite_address):
    i18n.set_language("de")
    with Desk.open(sqlite_address) as desk:
        assert overview.acting_user(desk).locale == "de-DE"

        owners.save_client(desk, Client("Mistyped", "CHF"))
        owners.delete_clients(desk, owners.client_rows(desk))
        for name in ("Mine", "Aunt"):
            owners.save_client(desk, Client(name, "CHF"))

        assert list(fields.owners(desk).values()) == ["Administrator (Mine)"]
