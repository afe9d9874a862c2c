"""The dumps of other tools, of another time zone, and with shared fields."""

import json
from datetime import UTC, datetime

import pytest

from gtdesk.errors import DeskError
from gtdesk.imports.server_zone import ZoneNeeded
from gtdesk.store.schema.bookings import transaction
from gtdesk.store.schema.fields import field, field_values
from gtdesk.store.schema.tasks import task
from gtdesk.store.schema.users import client
from tests.support.running import gtdesk
from tests.support.scripts import column_of, dump, import_script, rows_of, shifted_dump

INSERT = "INSERT INTO `tenant` (`id_tenant`, `tenant_name`, `currency`, `tenant_kind_type`) VALUES"
OPENING = "/*!40101 SET @OLD_SQL_MODE=@@SQL_MODE, SQL_MODE='NO_AUTO_VALUE_ON_ZERO' */;\n"
TOOLS = {
    "Adminer": f"SET NAMES utf8;\n\n{INSERT}\n(1,\tUNHEX('54657374'),\t'CHF',\t"
    "CONV('1', 2, 10) + 0);\nDELIMITER ;;\nCREATE EVENT e DO SELECT 1;;\nDELIMITER ;\n",
    "HeidiSQL": f"{OPENING}DELETE FROM `tenant`;\n{INSERT}\n\t(1, _binary 0x54657374, 'CHF', b'1');"
    "\n/*!40101 SET SQL_MODE=IFNULL(@OLD_SQL_MODE, '') */;\n",
    "phpMyAdmin": f"START TRANSACTION;\nTRUNCATE TABLE `tenant`;\n{INSERT}\n"
    "('1', 'Test', 'CHF', '1');\nCOMMIT;\n",
    "replica": f"{OPENING}STOP SLAVE;\nCHANGE MASTER TO MASTER_LOG_POS=1234;\n{INSERT}\n"
    "(1,X'54657374','CHF',1);\nFLUSH PRIVILEGES;\n/*!40101 SET SQL_MODE=@OLD_SQL_MODE */;\n",
}


@pytest.mark.parametrize("tool", TOOLS)
def test_the_usual_dump_tools_are_understood(local_desk, tmp_path, tool):
    import_script(local_desk, tmp_path, TOOLS[tool])
    assert column_of(local_desk, client.c.name) == ["Test"]
    assert column_of(local_desk, client.c.kind) == [1]


def test_a_deletion_of_some_rows_is_refused(local_desk, tmp_path):
    with pytest.raises(DeskError, match="is not part of"):
        import_script(local_desk, tmp_path, "DELETE FROM `tenant` WHERE 1;\n" + dump())


def test_times_that_contradict_their_days_need_the_servers_zone(local_desk, tmp_path, capsys):
    with pytest.raises(ZoneNeeded, match=r"2 transactions .* from \+01:30 to \+14:00 fit"):
        import_script(local_desk, tmp_path, shifted_dump())

    def run(*options):
        code = gtdesk(local_desk.store.address, "import", tmp_path / "gt_data.sql", *options)
        return code, "".join(capsys.readouterr())

    assert run()[1].endswith("Europe/Zurich, +09:00 or UTC.\n")
    assert run("--server-zone", "../Zurich")[0] == 2
    assert column_of(local_desk, client.c.id) == []
    assert "1 transaction is still not on" in run("--server-zone", "+01:00")[1]
    assert "booking day" not in run("--server-zone", "Europe/Zurich", "--replace")[1]
    assert column_of(local_desk, transaction.c.booked_at) == [
        datetime(2020, month, 2, 0, 30, tzinfo=UTC) for month in (1, 7)
    ]
    assert column_of(local_desk, task.c.ended_at)[0] == datetime(2020, 7, 1, 5, 54, tzinfo=UTC)


@pytest.mark.parametrize(
    "script", [shifted_dump("0.37.2"), shifted_dump().partition("\n")[2]], ids=range(2)
)
def test_times_that_no_dump_has_shifted_stay(local_desk, tmp_path, script):
    import_script(local_desk, tmp_path, script, server_zone="Asia/Tokyo")
    assert column_of(local_desk, transaction.c.booked_at)[0].hour == 23


def test_the_values_of_shared_fields_go_to_an_owner_or_are_counted(local_desk, tmp_path):
    tables = {
        "udf_metadata(id_udf_metadata, id_user, description, udf_data_type)": [
            *("71, 3, 'Flag', 13", "72, NULL, 'Left', 1", "73, NULL, 'Abandoned', 7")
        ],
        "udf_metadata_subscription(id_udf_metadata, id_user)": ["71, 2", "72, 2"],
        "udf_data(id_user, entity, id_entity, json_values)": ["""3, 'Security', 9, '{"f1":"a"}'"""],
        "udf_data_shared(id_udf_metadata, id_entity, entity, field_value)": [
            *("71, 9, 'Security', 'true'", "72, 9, 'Security', '1.5'", "73, 9, 'Security', 'x'")
        ],
    }
    said = " ".join(import_script(local_desk, tmp_path, dump(tables)).lines)

    stored = rows_of(local_desk, [field_values])[field_values.name]
    assert [(owner, json.loads(text)) for _entity, _id, owner, text in stored] == [
        (2, {"f72": "1.5"}),
        (3, {"f1": "a", "f71": True}),
    ]
    assert column_of(local_desk, field.c.owner_id)[:3] == [3, 2, None]
    assert "2 values of shared fields now belong" in said
    assert "Left out 1 value" in said
