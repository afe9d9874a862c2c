"""The one table of the window: paging, sorting, columns, search, copy and CSV export."""

from gtdesk.gui.table.columns import Badge, Column, Note, Shape
from gtdesk.gui.table.sources import Listed, Paged
from gtdesk.gui.table.view import DataTable
from gtdesk.store.paging import Query

__all__ = ["Badge", "Column", "DataTable", "Listed", "Note", "Paged", "Query", "Shape"]
