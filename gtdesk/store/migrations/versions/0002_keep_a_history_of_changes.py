"""Keep a history, never reuse ids, and add what incidents, problems and prices need"""

import re
from typing import Any

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"

REUSING_IDS = """
    ai_request_log algo_alert_evaluation_state algo_alert_state algo_message_alert
    algo_rule_strategy algo_top_asset_security assetclass bankrupt_security desk_mail
    desk_task_acknowledgement desk_task_log dividend entity_limit gt_net gt_net_entity
    gt_net_exchange_log gt_net_maintenance_window gt_net_message gt_net_message_attempt
    gt_net_supplier_detail historyquote_period mail_entity mail_send_recv mail_setting_forward
    multilinguestring oauth_authorization portfolio role securityaccount_trading_period
    securitycashaccount securitycurrency securitysplit standing_order standing_order_failure
    stockexchange tenant tenant_access trading_calendar_rule_set transaction user
    user_access_token verificationtoken watchlist
"""

# Whoever may read or write the tasks, such as a viewer, gets the same rights on the new tables.
COPY_GRANTS = """
DO $$ DECLARE g record; counter text; BEGIN
    FOR g IN SELECT privilege_type,
            CASE grantee WHEN 0 THEN 'PUBLIC' ELSE grantee::regrole::text END AS role
        FROM pg_class, aclexplode(relacl) WHERE oid = 'task_data_change'::regclass
    LOOP
        EXECUTE 'GRANT ' || g.privilege_type || ' ON {table} TO ' || g.role;
        FOR counter IN SELECT objid::regclass FROM pg_depend JOIN pg_class ON oid = objid
            WHERE refobjid = '{table}'::regclass AND relkind = 'S' AND g.privilege_type = 'INSERT'
        LOOP
            EXECUTE 'GRANT USAGE ON ' || counter || ' TO ' || g.role;
        END LOOP;
    END LOOP;
END $$"""


def upgrade() -> None:
    db = op.get_bind()
    earlier = set(sa.inspect(db).get_table_names())
    op.create_table(
        "desk_change",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("made_at", sa.DateTime(), nullable=False),
        sa.Column("nickname", sa.String(), nullable=False),
        sa.Column("login", sa.String(), nullable=False),
        sa.Column("session", sa.String(), nullable=False),
        sa.Column("label", sa.String(), nullable=False),
        sa.Column("subject", sa.String(), nullable=False),
        sa.Column("action", sa.Integer(), nullable=False),
        sa.Column("original_id", sa.Integer(), nullable=True),
        sa.Column("is_undone", sa.Boolean(), nullable=False),
        sa.Column("is_final", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_desk_change")),
        sqlite_autoincrement=True,
    )
    op.create_index("ix_change_made", "desk_change", ["made_at"], unique=False)
    op.create_table(
        "desk_change_row",
        sa.Column("change_id", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("number", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("table_name", sa.String(), nullable=False),
        sa.Column("row_before", sa.String(), nullable=True),
        sa.Column("row_after", sa.String(), nullable=True),
        sa.ForeignKeyConstraint(
            ["change_id"],
            ["desk_change.id"],
            name=op.f("fk_desk_change_row_change_id"),
            ondelete="CASCADE",
            initially="DEFERRED",
            deferrable=True,
        ),
        sa.PrimaryKeyConstraint("change_id", "number", name=op.f("pk_desk_change_row")),
    )
    _create_problem_tables()
    _create_price_question_tables()
    _mark_partial_runs()
    _create_incident_tables()
    _add_csv_mappings()
    _add_derived_securities()
    _link_strategies_to_watchlists()
    _create_generic_connector_tables()
    if db.dialect.name == "sqlite":
        for name in REUSING_IDS.split():
            _add_autoincrement(db, name)
    else:
        for name in set(sa.inspect(db).get_table_names()) - earlier:
            db.exec_driver_sql(COPY_GRANTS.format(table=name))


def _create_problem_tables() -> None:
    op.create_table(
        "desk_problem_acknowledgement",
        sa.Column("identity", sa.String(), nullable=False),
        sa.Column("severity", sa.Integer(), nullable=False),
        sa.Column("objects", sa.String(), nullable=False),
        sa.Column("made_at", sa.DateTime(), nullable=False),
        sa.PrimaryKeyConstraint("identity", name=op.f("pk_desk_problem_acknowledgement")),
    )


def _mark_partial_runs() -> None:
    op.add_column("desk_task_run", sa.Column("is_partial", sa.Boolean(), nullable=True))


def _link_strategies_to_watchlists() -> None:
    op.add_column("algo_top", sa.Column("id_watchlist", sa.Integer(), nullable=True))


def _add_derived_securities() -> None:
    op.add_column("security", sa.Column("id_link_securitycurrency", sa.Integer(), nullable=True))
    op.add_column("security", sa.Column("formula_prices", sa.String(), nullable=True))
    op.create_table(
        "security_derived_link",
        sa.Column("id_securitycurrency", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("var_name", sa.String(), nullable=False),
        sa.Column("id_link_securitycurrency", sa.Integer(), autoincrement=False, nullable=False),
        *(
            sa.ForeignKeyConstraint(
                [column],
                [f"{target}.id_securitycurrency"],
                name=op.f(f"fk_security_derived_link_{column}"),
                ondelete=on_delete,
                initially="DEFERRED",
                deferrable=True,
            )
            for column, target, on_delete in (
                ("id_securitycurrency", "security", "CASCADE"),
                ("id_link_securitycurrency", "securitycurrency", None),
            )
        ),
        sa.PrimaryKeyConstraint(
            "id_securitycurrency", "var_name", name=op.f("pk_security_derived_link")
        ),
    )


def _create_generic_connector_tables() -> None:
    def create(name: str, key: str, *items: Any) -> None:
        op.create_table(
            name,
            sa.Column(key, sa.Integer(), nullable=False),
            *items,
            sa.PrimaryKeyConstraint(key, name=op.f(f"pk_{name}")),
            sqlite_autoincrement=True,
        )

    def create_part(name: str, key: str, owner: str, *items: Any) -> None:
        owner_key = owner.partition(".")[2]
        create(
            name,
            key,
            sa.Column(owner_key, sa.Integer(), autoincrement=False, nullable=False),
            *items,
            sa.ForeignKeyConstraint(
                [owner_key],
                [owner],
                name=op.f(f"fk_{name}_{owner_key}"),
                ondelete="CASCADE",
                initially="DEFERRED",
                deferrable=True,
            ),
        )

    create(
        "generic_connector_def",
        "id_generic_connector",
        sa.Column("short_id", sa.String(), nullable=False),
        sa.Column("readable_name", sa.String(), nullable=False),
        sa.Column("domain_url", sa.String(), nullable=False),
        sa.Column("activated", sa.Boolean(), nullable=False),
        sa.Column("regex_url_pattern", sa.String(), nullable=True),
        sa.Column("gbx_divider_enabled", sa.Boolean(), nullable=False),
        sa.Column("need_history_gap_filler", sa.Boolean(), nullable=False),
        sa.Column("rate_limit_type", sa.Integer(), nullable=False),
        sa.Column("rate_limit_requests", sa.Integer(), nullable=True),
        sa.Column("rate_limit_period_sec", sa.Integer(), nullable=True),
        sa.Column("rate_limit_concurrent", sa.Integer(), nullable=True),
        sa.Column("token_config_yaml", sa.String(), nullable=True),
        sa.UniqueConstraint("short_id", name=op.f("uq_generic_connector_def_short_id")),
    )
    create_part(
        "generic_connector_endpoint",
        "id_endpoint",
        "generic_connector_def.id_generic_connector",
        sa.Column("feed_support", sa.String(), nullable=False),
        sa.Column("instrument_type", sa.String(), nullable=False),
        sa.Column("url_template", sa.String(), nullable=False),
        sa.Column("response_format", sa.Integer(), nullable=False),
        sa.Column("number_format", sa.Integer(), nullable=False),
        sa.Column("date_format_type", sa.Integer(), nullable=False),
        sa.Column("date_format_pattern", sa.String(), nullable=True),
        sa.Column("json_data_structure", sa.Integer(), nullable=True),
        sa.Column("json_data_path", sa.String(), nullable=True),
        sa.Column("json_column_names_path", sa.String(), nullable=True),
        sa.Column("json_status_path", sa.String(), nullable=True),
        sa.Column("json_status_ok_value", sa.String(), nullable=True),
        sa.Column("csv_delimiter", sa.String(), nullable=True),
        sa.Column("csv_skip_header_lines", sa.Integer(), nullable=True),
        sa.Column("html_css_selector", sa.String(), nullable=True),
        sa.Column("html_extract_mode", sa.Integer(), nullable=True),
        sa.Column("html_text_cleanup", sa.String(), nullable=True),
        sa.Column("html_extract_regex", sa.String(), nullable=True),
        sa.Column("html_split_delimiter", sa.String(), nullable=True),
        sa.Column("ticker_build_strategy", sa.Integer(), nullable=False),
        sa.Column("currency_pair_separator", sa.String(), nullable=True),
        sa.Column("currency_pair_suffix", sa.String(), nullable=True),
        sa.Column("ticker_uppercase", sa.Boolean(), nullable=False),
        sa.Column("max_data_points", sa.Integer(), nullable=True),
        sa.Column("endpoint_options", sa.BigInteger(), nullable=True),
    )
    create_part(
        "generic_connector_field_mapping",
        "id_field_mapping",
        "generic_connector_endpoint.id_endpoint",
        sa.Column("target_field", sa.String(), nullable=False),
        sa.Column("source_expression", sa.String(), nullable=False),
        sa.Column("csv_column_index", sa.Integer(), nullable=True),
        sa.Column("divider_expression", sa.String(), nullable=True),
    )
    create_part(
        "generic_connector_http_header",
        "id_http_header",
        "generic_connector_def.id_generic_connector",
        sa.Column("header_name", sa.String(), nullable=False),
        sa.Column("header_value", sa.String(), nullable=False),
    )
    op.create_table(
        "desk_allowed_host",
        sa.Column("short_id", sa.String(), nullable=False),
        sa.Column("host", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("short_id", "host", name=op.f("pk_desk_allowed_host")),
    )


def _add_csv_mappings() -> None:
    op.create_table(
        "desk_csv_mapping",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.String(), nullable=False),
        sa.Column("kind", sa.String(), nullable=False),
        sa.Column("signature", sa.String(), nullable=False),
        sa.Column("json_columns", sa.String(), nullable=False),
        sa.Column("json_words", sa.String(), nullable=False),
        sa.PrimaryKeyConstraint("id", name=op.f("pk_desk_csv_mapping")),
        sa.UniqueConstraint("name", name=op.f("uq_desk_csv_mapping_name")),
        sqlite_autoincrement=True,
    )


def _create_incident_tables() -> None:
    def create(name: str, *columns: sa.Column[Any]) -> None:
        op.create_table(
            name,
            sa.Column("id", sa.Integer(), nullable=False),
            sa.Column("client_id", sa.Integer(), autoincrement=False, nullable=False),
            sa.Column("incident", sa.String(), nullable=False),
            *columns,
            sa.ForeignKeyConstraint(
                ["client_id"],
                ["tenant.id_tenant"],
                name=op.f(f"fk_{name}_client_id"),
                ondelete="CASCADE",
                initially="DEFERRED",
                deferrable=True,
            ),
            sa.PrimaryKeyConstraint("id", name=op.f(f"pk_{name}")),
            sqlite_autoincrement=True,
        )

    create(
        "desk_holdings_incident",
        sa.Column("first_day", sa.Date(), nullable=False),
        sa.Column("entries", sa.Integer(), nullable=False),
        sa.Column("details", sa.String(), nullable=True),
        sa.Column("acknowledged_at", sa.DateTime(), nullable=True),
    )
    op.create_index("ix_desk_holdings_incident_client", "desk_holdings_incident", ["client_id"])
    create(
        "desk_holdings_repair",
        sa.Column("details", sa.String(), nullable=False),
        sa.Column("asked_at", sa.DateTime(), nullable=False),
        sa.Column("asked_by", sa.String(), nullable=False),
        sa.Column("task_id", sa.Integer(), nullable=False),
        sa.Column("checked_at", sa.DateTime(), nullable=True),
        sa.Column("is_cleared", sa.Boolean(), nullable=False),
        sa.Column("total_before", sa.Double(), nullable=True),
        sa.Column("total_after", sa.Double(), nullable=True),
    )
    op.add_column("desk_holdings_finding", sa.Column("incident", sa.String(), nullable=True))
    op.create_index(
        "ix_desk_holdings_finding_incident", "desk_holdings_finding", ["incident", "client_id"]
    )
    # Until the next check, a client's deviations are one incident without a cause.
    op.execute(
        "UPDATE desk_holdings_finding SET incident = 'UNEXPLAINED:' || client_id"
        " WHERE NOT by_gt_rule OR column_key = 'units'"
    )
    op.execute(
        "INSERT INTO desk_holdings_incident"
        " (client_id, incident, first_day, entries, acknowledged_at)"
        " SELECT client_id, incident, min(day), count(*),"
        " CASE WHEN count(acknowledged_at) = count(*) THEN max(acknowledged_at) END"
        " FROM desk_holdings_finding WHERE incident IS NOT NULL GROUP BY client_id, incident"
    )


def _add_autoincrement(db: sa.Connection, name: str) -> None:
    """SQLite cannot alter a key, so the table is made anew."""
    run = db.exec_driver_sql
    if run("PRAGMA foreign_keys").scalar():
        raise RuntimeError("Dropping a table would delete the rows that refer to it")
    stored = "SELECT sql FROM sqlite_master WHERE tbl_name = ? AND sql NOT NULL ORDER BY type DESC"
    definitions = run(stored, (name,)).scalars().all()
    create = next(each for each in definitions if each.startswith("CREATE TABLE"))
    run(f'CREATE TEMP TABLE kept AS SELECT * FROM "{name}"')
    run(f'DROP TABLE "{name}"')
    run(re.sub(r"PRIMARY KEY \((\w+)\)", r"PRIMARY KEY (\1 AUTOINCREMENT)", create))
    run(f'INSERT INTO "{name}" SELECT * FROM kept')
    run("DROP TABLE kept")
    for index in definitions:
        if index != create:
            run(index)


def _create_price_question_tables() -> None:
    def refers(table: str, column: str, target: str, ondelete: str | None = "CASCADE") -> Any:
        return sa.ForeignKeyConstraint(
            [column],
            [f"{target}.id_securitycurrency"],
            name=op.f(f"fk_{table}_{column}"),
            ondelete=ondelete,
            initially="DEFERRED",
            deferrable=True,
        )

    def create(table: str, owner: str, key: sa.Column[Any], *columns: sa.Column[Any]) -> None:
        op.create_table(
            table,
            sa.Column("id_securitycurrency", sa.Integer(), autoincrement=False, nullable=False),
            key,
            *columns,
            refers(table, "id_securitycurrency", owner),
            sa.PrimaryKeyConstraint("id_securitycurrency", key.name, name=op.f(f"pk_{table}")),
        )

    create(
        "desk_held_close",
        "securitycurrency",
        sa.Column("date", sa.Date(), nullable=False),
        sa.Column("close", sa.Double(), nullable=False),
        sa.Column("open", sa.Double(), nullable=True),
        sa.Column("high", sa.Double(), nullable=True),
        sa.Column("low", sa.Double(), nullable=True),
        sa.Column("volume", sa.BigInteger(), nullable=True),
        sa.Column("create_type", sa.Integer(), nullable=False),
        sa.Column("held_on", sa.Date(), nullable=False),
        sa.Column("doubt", sa.Integer(), nullable=False),
        sa.Column("lacked_factor", sa.Double(), nullable=False),
        sa.Column("factor", sa.Double(), nullable=False),
        sa.Column("answer", sa.Integer(), nullable=True),
    )
    create(
        "desk_held_split",
        "security",
        sa.Column("split_date", sa.Date(), nullable=False),
        sa.Column("from_factor", sa.Integer(), nullable=False),
        sa.Column("to_factor", sa.Integer(), nullable=False),
        sa.Column("held_on", sa.Date(), nullable=False),
        sa.Column("doubt", sa.Integer(), nullable=False),
        sa.Column("affects_past", sa.Boolean(), nullable=False),
        sa.Column("answer", sa.Integer(), nullable=True),
    )
    create(
        "desk_former_source",
        "securitycurrency",
        sa.Column("feed", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("has_data", sa.Boolean(), nullable=False),
        sa.Column("dropped_on", sa.Date(), nullable=True),
    )
    op.create_table(
        "security_action",
        sa.Column("id_security_action", sa.Integer(), nullable=False),
        sa.Column("action_type", sa.Integer(), nullable=False),
        sa.Column("id_security_old", sa.Integer(), autoincrement=False, nullable=False),
        sa.Column("id_security_new", sa.Integer(), autoincrement=False, nullable=True),
        sa.Column("action_date", sa.Date(), nullable=False),
        sa.Column("note", sa.String(), nullable=True),
        sa.Column("provider_split_factor", sa.Double(), nullable=True),
        sa.Column("history_basis", sa.Integer(), nullable=True),
        sa.Column("history_factor", sa.Double(), nullable=True),
        sa.Column("history_connector", sa.String(), nullable=True),
        sa.Column("history_url_extend", sa.String(), nullable=True),
        sa.Column("history_basis_applied", sa.Boolean(), nullable=False),
        refers("security_action", "id_security_old", "security"),
        refers("security_action", "id_security_new", "security", ondelete=None),
        sa.PrimaryKeyConstraint("id_security_action", name=op.f("pk_security_action")),
        sqlite_autoincrement=True,
    )
