from dataclasses import replace

from gtdesk.desk import Desk, backups, fields, language_models
from gtdesk.fields.codes import DataType, FillSource, GeneralKind
from gtdesk.fields.keys import ModelKey
from gtdesk.fields.providers import OPENAI
from tests.support.fields import HOME, OWNER, add_owner
from tests.support.scripts import export, import_script, rows_of

GT_DATA = {
    "udf_metadata(id_udf_metadata, id_user, udf_special_type, description, udf_data_type,"
    " field_size)": [
        "1, 0, 1, 'UDF_YTM', 1, '5,2'",
        "2, 0, 3, 'UDF_YAHOO_EARNING_N_DATE', 8, NULL",
        "9, 3, NULL, 'Cost', 1, '5,2'",
    ],
    "udf_metadata_security(id_udf_metadata, category_types, spec_invest_instruments,"
    " fill_source)": [
        "1, 2, 1, 0",
        "2, 1, 17, 0",
        "9, 4099, 2, 3",
    ],
    "tenant_ai_provider(id_tenant_ai_provider, id_tenant, provider, api_key)": [
        "1, 7, 'openai', 'encrypted-key'"
    ],
}


def test_an_import_brings_fields_but_revives_no_key(shares, tmp_path):
    language_models.save_key(
        shares, ModelKey(client_id=7, provider=OPENAI), "of the former client 7"
    )

    import_script(shares, tmp_path, export(GT_DATA), replace=True)

    cost, *general = (row.field for row in fields.listed(shares))
    definition = cost.definition
    assert (definition.type.data_type, definition.source) == (DataType.NUMBER, FillSource.MODEL)
    assert (definition.categories, definition.kinds) == ({0, 1, 12}, {1})
    assert [each.id for each in general if each.general_kind is GeneralKind.NEXT_EARNINGS] == [2]
    assert len(general) == 3
    assert "encrypted-key" not in str(rows_of(shares))
    (imported,) = language_models.key_rows(shares)
    language_models.save_key(shares, replace(imported.key, priority=2), None)
    assert not imported.is_entered
    assert not language_models.key_rows(shares)[0].is_entered


def test_only_a_stores_own_backup_keeps_its_keys(shares, tmp_path):
    def is_entered_after_restoring(source):
        backups.back_up(source, tmp_path / "backup.db")
        backups.restore(shares, tmp_path / "backup.db")
        return language_models.key_rows(shares)[0].is_entered

    language_models.save_key(shares, ModelKey(client_id=HOME, provider=OPENAI), "of our client")
    assert is_entered_after_restoring(shares)
    with Desk.open(tmp_path / "other.db") as other:
        add_owner(other, HOME, OWNER)
        language_models.save_key(
            other, ModelKey(client_id=HOME, provider=OPENAI), "of their client"
        )
        assert not is_entered_after_restoring(other)
