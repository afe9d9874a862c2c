import json
import subprocess
import sys

import pytest

from gtdesk.cli.options import print_json
from gtdesk.cli.terminal import visible
from tests.support.ledger import Builder
from tests.support.running import queue

STEERING = "\x1b[2J\x1b]0;t\x07\rover\x08\x9b1m\u202e"
SPELLED_OUT = r"\x1b[2J\x1b]0;t\x07\rover\x08\x9b1m\u202e"


def printed(address, *arguments):
    command = [sys.executable, "-m", "gtdesk", "--db", str(address), *map(str, arguments)]
    ended = subprocess.run(command, capture_output=True, check=False)
    return (ended.stdout + ended.stderr).decode()


@pytest.mark.parametrize("text", ["Zürich 日本 €", "a\tb\nc\r\nd", r"C:\x1b", "👩\u200d💻"])
def test_ordinary_text_stays_as_it_is(text):
    assert visible(text) == text


def test_stored_text_is_spelled_out_except_in_json(local_desk):
    Builder(local_desk).client(name=STEERING)
    task = queue(local_desk, local_desk.catalogue[39], "Tenant", 1)
    address = local_desk.store.address

    assert SPELLED_OUT in printed(address, "task", "list")
    assert SPELLED_OUT in printed(address, "task", "show", task)
    assert json.loads(printed(address, "task", "list", "--json"))[0]["object"] == STEERING


def test_so_is_an_error(tmp_path):
    assert r"\x1b[2J" in printed(tmp_path / "\x1b[2J.db", "check")


def test_json_is_printed_while_it_is_read(capsys):
    printed = []

    def rows():
        yield {"note": "a\nb", "ids": [1]}
        printed.append(capsys.readouterr().out)
        yield None

    print_json(iter([{"id": 1, "rows": rows()}, {"rows": iter(())}]))
    whole = [{"id": 1, "rows": [{"note": "a\nb", "ids": [1]}, None]}, {"rows": []}]
    assert "note" in printed[0]
    assert printed[0] + capsys.readouterr().out == json.dumps(whole, indent=2) + "\n"
