"""GT's generic connectors. A column's Python name is its key in a connector's definition."""

from sqlalchemy import BigInteger, Column, TypedColumns

from gtdesk.store.schema.base import Origin, reference, serial, table, text


class _GenericConnector(TypedColumns):
    id = serial("id_generic_connector")
    short_id: Column[str] = text("short_id", 32, unique=True)
    name: Column[str] = text("readable_name", 100)
    address: Column[str] = text("domain_url", 255)
    active: Column[bool] = Column("activated", default=True)
    symbol_pattern: Column[str | None] = text("regex_url_pattern", 255)
    minor_units: Column[bool] = Column("gbx_divider_enabled", default=False)
    fill_gaps: Column[bool] = Column("need_history_gap_filler", default=False)
    limit: Column[int] = Column("rate_limit_type", default=0)
    requests: Column[int | None] = Column("rate_limit_requests")
    seconds: Column[int | None] = Column("rate_limit_period_sec")
    at_once: Column[int | None] = Column("rate_limit_concurrent")
    token: Column[str | None] = text("token_config_yaml")


generic_connector = table("generic_connector_def", _GenericConnector)


class _Endpoint(TypedColumns):
    id = serial("id_endpoint")
    owner_id: Column[int] = reference("id_generic_connector", generic_connector.c.id, cascade=True)
    feed: Column[str] = text("feed_support", 10)
    instruments: Column[str] = text("instrument_type", 10)
    path: Column[str] = text("url_template", 1000)
    format: Column[int] = Column("response_format")
    numbers: Column[int] = Column("number_format", default=4)
    dates: Column[int] = Column("date_format_type", default=4)
    date_pattern: Column[str | None] = text("date_format_pattern", 64)
    structure: Column[int | None] = Column("json_data_structure")
    data_path: Column[str | None] = text("json_data_path", 255)
    names_path: Column[str | None] = text("json_column_names_path", 255)
    status_path: Column[str | None] = text("json_status_path", 128)
    status_ok: Column[str | None] = text("json_status_ok_value", 64)
    delimiter: Column[str | None] = text("csv_delimiter", 4)
    header_lines: Column[int | None] = Column("csv_skip_header_lines", default=1)
    selector: Column[str | None] = text("html_css_selector", 255)
    extraction: Column[int | None] = Column("html_extract_mode")
    remove: Column[str | None] = text("html_text_cleanup", 255)
    pattern: Column[str | None] = text("html_extract_regex", 512)
    split_at: Column[str | None] = text("html_split_delimiter", 16)
    ticker: Column[int] = Column("ticker_build_strategy", default=1)
    pair_separator: Column[str | None] = text("currency_pair_separator", 4)
    pair_suffix: Column[str | None] = text("currency_pair_suffix", 20)
    upper_case: Column[bool] = Column("ticker_uppercase", default=True)
    page_size: Column[int | None] = Column("max_data_points")
    options: Column[int | None] = Column("endpoint_options", BigInteger)


endpoint = table("generic_connector_endpoint", _Endpoint)


class _FieldMapping(TypedColumns):
    id = serial("id_field_mapping")
    owner_id: Column[int] = reference("id_endpoint", endpoint.c.id, cascade=True)
    target: Column[str] = text("target_field", 20)
    at: Column[str] = text("source_expression", 255, default="")
    column: Column[int | None] = Column("csv_column_index")
    divisor: Column[str | None] = text("divider_expression", 64)


field_mapping = table("generic_connector_field_mapping", _FieldMapping)


class _HttpHeader(TypedColumns):
    id = serial("id_http_header")
    owner_id: Column[int] = reference("id_generic_connector", generic_connector.c.id, cascade=True)
    name: Column[str] = text("header_name", 64)
    value: Column[str] = text("header_value", 512)


http_header = table("generic_connector_http_header", _HttpHeader)


class _AllowedHost(TypedColumns):
    """A person has allowed the generic connector with this id to call this host."""

    short_id: Column[str] = text("short_id", primary_key=True)
    host: Column[str] = text("host", primary_key=True)


allowed_host = table("desk_allowed_host", _AllowedHost, origin=Origin.OWN)
