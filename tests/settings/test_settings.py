import ast
import json
from collections import Counter
from pathlib import Path

import pytest
from sqlalchemy import insert

import gtdesk as package
from gtdesk.desk import settings
from gtdesk.errors import DeskError
from gtdesk.ledger.settings import RETRY_DAYS
from gtdesk.queue import schedules
from gtdesk.queue.settings import RETENTION_DAYS
from gtdesk.settings import IS_IMPORTED_COPY, Setting
from gtdesk.store.schema.settings import parameter
from tests.support.running import gtdesk

SOURCE = Path(package.__file__).parent
KINDS = ("Setting", "DaySetting")


def declarations():
    """Each `Setting(…)` in the source: its file, and whether it is internal."""
    for path in SOURCE.rglob("*.py"):
        if "Setting" not in (source := path.read_text(encoding="utf-8")):
            continue
        for node in ast.walk(ast.parse(source)):
            if isinstance(node, ast.Call) and ast.unparse(node.func).split("[")[0] in KINDS:
                yield path, any(keyword.arg == "internal" for keyword in node.keywords)


def test_no_declaration_in_the_source_is_missed():
    declared = list(declarations())

    strays = [
        path
        for path, _ in declared
        if path.relative_to(SOURCE).parts[1] not in ("settings.py", "connectors")
    ]
    assert strays == []
    assert len(settings.all_settings()) == sum(not is_internal for _, is_internal in declared)


def test_the_documented_settings_have_gts_keys_and_defaults():
    expected = {
        "g.gnet.use.log": False,
        "gt.ai.suggest.max.per.run": 50,
        "gt.ai.task.parallel": 3,
        "gt.algo.alarm.evaluation.interval.hours": 4,
        "gt.algo.alert.retention": "Days=180,MaxRecords=200",
        "gt.demo.account.pattern.de": "",
        "gt.demo.account.pattern.en": "",
        "gt.hold.daily.total.retry.days": 10,
        "gt.source.demo.idtenant.de": 0,
        "gt.source.demo.idtenant.en": 0,
        "gt.task.data.days.preserve": 10,
        "gt.udf.general.recreate": 0,
    }
    declared = {setting.key: setting for setting in settings.all_settings()}

    assert {key: declared[key].default for key in expected} == expected
    assert declared["gt.algo.alarm.evaluation.interval.hours"].limits == (2, 6)


def test_every_setting_is_explained_and_has_its_own_key_and_a_valid_default():
    assert set(Counter(setting.key for setting in settings.all_settings()).values()) == {1}
    for setting in settings.all_settings():
        assert setting.title, setting.key
        assert setting.explanation, setting.key
        assert setting.validated(setting.default) == setting.default


def test_only_a_fixed_choice_is_taken():
    colour = Setting("colour", "red", choices=(("red", "Red"), ("blue", "Blue")))

    assert colour.parsed(" blue ") == "blue"
    with pytest.raises(DeskError, match="one of red, blue"):
        colour.parsed("green")


def test_changes_are_made_together_or_not_at_all(desk):
    with pytest.raises(DeskError, match="from 1 to 36500"):
        settings.change(desk, {RETRY_DAYS: 3, RETENTION_DAYS: 0})
    assert settings.values(desk)[RETRY_DAYS] == 10

    settings.change(desk, {RETRY_DAYS: 3, RETENTION_DAYS: 1})
    assert [settings.values(desk)[each] for each in (RETRY_DAYS, RETENTION_DAYS)] == [3, 1]


def test_a_copy_that_takes_over_makes_up_for_no_schedule_that_was_held(local_desk):
    def entries():
        with local_desk.store.read() as db:
            return {entry.type.id: entry for entry in schedules.entries(db, local_desk.catalogue)}

    settings.change(local_desk, {IS_IMPORTED_COPY: True})
    assert (entries()[15].is_on, entries()[15].served_until) == (False, None)

    settings.change(local_desk, {IS_IMPORTED_COPY: False, RETRY_DAYS: 3})
    assert entries()[15].is_on
    assert entries()[15].served_until is not None
    assert settings.values(local_desk)[RETRY_DAYS] == 3


def test_the_command_line_lists_sets_and_resets(local_desk, capsys):
    def listed(setting):
        capsys.readouterr()
        assert gtdesk(address, "setting", "list", "--json") == 0
        rows = json.loads(capsys.readouterr().out)
        return next(row["value"] for row in rows if row["key"] == setting.key)

    address = local_desk.store.address
    with local_desk.store.write() as db:
        db.execute(insert(parameter).values(name="g.task.data.days.preserve", number=30))
    assert listed(RETENTION_DAYS) == 30
    assert gtdesk(address, "setting", "reset", RETENTION_DAYS.key) == 0
    assert listed(RETENTION_DAYS) == 10
    assert gtdesk(address, "setting", "set", IS_IMPORTED_COPY.key, "Yes") == 0
    assert listed(IS_IMPORTED_COPY) is True
    assert gtdesk(address, "setting", "list") == 0
    assert RETRY_DAYS.title in capsys.readouterr().out

    for key, value, cause in (
        (RETRY_DAYS.key, "-1", "from 0 to 3650"),
        (RETRY_DAYS.key, "ten", "whole number"),
        (IS_IMPORTED_COPY.key, "perhaps", "true or false"),
        ("gt.currency.precision", "BTC=9", "0 to 8 decimals"),
        ("gt.nothing", "1", "no setting gt.nothing"),
    ):
        assert gtdesk(address, "setting", "set", key, value) == 2
        assert cause in capsys.readouterr().err
