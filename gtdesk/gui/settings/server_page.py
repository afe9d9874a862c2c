"""The Settings section of a GT server: its global parameters, to read."""

from PySide6.QtWidgets import QHBoxLayout, QVBoxLayout

from gtdesk.desk import settings
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Column, DataTable, Listed, Shape
from gtdesk.gui.widgets import SearchField, plain_label
from gtdesk.gui.widgets.page import Page
from gtdesk.i18n import N_, _
from gtdesk.settings.parameters import GlobalParameter


class ServerSettingsPage(Page):
    def __init__(self, live: LiveDesk) -> None:
        super().__init__(live)
        titles = {
            key: _(setting.title)
            for setting in settings.all_settings()
            for key in (setting.key, *setting.former_keys)
        }
        columns: list[Column[GlobalParameter]] = [
            Column("name", N_("Setting"), lambda row: row.name, width=330),
            Column("value", N_("Value"), lambda row: row.value, width=260),
            Column("title", N_("Meaning"), lambda row: titles.get(row.name), stretches=True),
        ]
        shape = Shape(columns, key=lambda row: row.name)
        self.table = DataTable(live, "parameters", _("Settings"), shape, Listed(settings.of_server))
        bar = QHBoxLayout()
        bar.addWidget(plain_label(_("Settings"), "title"), 1)
        bar.addWidget(plain_label(_("They are changed in GT."), "muted"))
        bar.addWidget(SearchField(self.table.search))
        column = QVBoxLayout(self)
        column.setContentsMargins(16, 12, 16, 12)
        column.addLayout(bar)
        column.addWidget(self.table)
