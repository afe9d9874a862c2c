import csv
from contextlib import asynccontextmanager
from dataclasses import dataclass
from operator import attrgetter

from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from PySide6.QtCore import QPersistentModelIndex, QPoint, Qt
from PySide6.QtGui import QGuiApplication, QTextDocument
from PySide6.QtTest import QAbstractItemModelTester

from gtdesk.gui.table import Badge, Column, DataTable, Listed, Note, Shape
from gtdesk.gui.table.model import RowModel
from gtdesk.gui.table.view import MOST_ROWS
from gtdesk.gui.table.widths import WidthHint, distribute
from gtdesk.gui.theme import Tone
from tests.support.running import eventually
from tests.support.window import cells, empty_window, pick_file, select_row


@dataclass(frozen=True)
class Item:
    id: int
    name: str = ""
    amount: float | None = None


COLUMNS = [Column(key, key.title(), attrgetter(key)) for key in ("id", "name", "amount")]


def notes(item):
    return [Note(item.name)] if item.name.startswith("!") else []


SHAPE = Shape(COLUMNS, attrgetter("id"), notes)


def new_model():
    return RowModel(SHAPE)


@asynccontextmanager
async def shown_table(desk, items):
    async with empty_window(desk) as live:
        source = Listed(lambda desk: items)
        table = DataTable(live, "items", "Items", SHAPE, source)
        live.window.setCentralWidget(table)
        live.window.show()
        await eventually(lambda: table.rows)
        yield table


def top_id(table):
    return table.rows_model.item(table.indexAt(QPoint(0, 0))).id


ITEM_LISTS = st.lists(
    st.builds(Item, st.integers(0, 6), st.sampled_from(["a", "!b", "!c"])),
    unique_by=attrgetter("id"),
)


@settings(max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(ITEM_LISTS, min_size=2, max_size=4))
def test_any_update_gives_the_new_rows_and_indexes_follow_their_row(updates):
    model = new_model()
    QAbstractItemModelTester(model, QAbstractItemModelTester.FailureReportingMode.Warning, model)
    for items in updates:
        held = {item.id: QPersistentModelIndex(model.index_of(item.id)) for item in model.rows}

        model.set_rows(items)

        assert model.rows == items
        for position, item in enumerate(items):
            assert model.rowCount(model.index(position, 0)) == len(notes(item))
        positions = {item.id: position for position, item in enumerate(items)}
        assert {id_: index.row() for id_, index in held.items()} == {
            id_: positions.get(id_, -1) for id_ in held
        }


def test_the_model_keeps_qts_contract(qtmodeltester):
    model = new_model()
    model.set_rows([Item(1, "!failed", 2.5), Item(2)])
    qtmodeltester.check(model)


def test_a_tooltip_shows_markup_as_text():
    model = new_model()
    model.set_rows([Item(1, "<img src=x> & co")])
    tooltip = QTextDocument()
    tooltip.setHtml(model.index(0, 1).data(Qt.ItemDataRole.ToolTipRole))
    assert tooltip.toPlainText() == "<img src=x> & co"


async def test_selection_scroll_position_and_open_rows_stay_put(local_desk):
    items = [Item(id_, "!" if id_ == 52 else "") for id_ in range(100)]
    async with shown_table(local_desk, items) as table:
        table.verticalScrollBar().setValue(50)
        await select_row(table, 52)
        table.expand(table.rows_model.index_of(52))

        items[:0] = [Item(id_) for id_ in range(100, 110)]
        table.refresh()
        await eventually(lambda: len(table.rows) == 110)

        assert top_id(table) == 50
        assert [item.id for item in table.selected()] == [52]
        assert table.isExpanded(table.rows_model.index_of(52))


async def test_scrolling_reaches_both_ends_and_holds_few_rows(local_desk):
    async with shown_table(local_desk, [Item(id_) for id_ in range(1500)]) as table:
        bar = table.verticalScrollBar()

        def scroll(to, until):
            bar.setValue(to())
            assert len(table.rows) <= MOST_ROWS
            return until()

        await eventually(lambda: scroll(bar.maximum, lambda: table.rows[-1].id == 1499))
        assert table.rows[0].id > 0
        await eventually(lambda: scroll(bar.minimum, lambda: top_id(table) == 0))


async def test_search_and_sort(local_desk):
    items = [Item(1, "pear", 10.0), Item(2, "Peach", None), Item(3, "plum", 9.0)]
    async with shown_table(local_desk, items) as table:
        for expected in (["", "9.00", "10.00"], ["10.00", "9.00", ""]):
            table.column_settings.sort_by(2)
            await eventually(lambda expected=expected: cells(table, "amount") == expected)
        table.search("PEA")
        await eventually(lambda: cells(table, "name") == ["pear", "Peach"])
        table.search("fig")
        await eventually(table.placeholder.isVisible)


async def test_export_and_copy_hold_no_formula_and_export_has_all_rows(local_desk, tmp_path):
    items = [Item(0, '=cmd|"/c calc"', -1234.5), *(Item(id_, "Zürich") for id_ in range(1, 500))]
    async with shown_table(local_desk, items) as table:
        await select_row(table, 0)
        table.copy_action.trigger()
        table.export_action.trigger()
        await pick_file(table, tmp_path / "items.csv")
        await eventually(
            lambda: (
                (tmp_path / "items.csv").exists() and "499" in (tmp_path / "items.csv").read_text()
            )
        )
        assert QGuiApplication.clipboard().text() == '0\t"\'=cmd|""/c calc"""\t-1234.5\n'

    with (tmp_path / "items.csv").open(encoding="utf-8-sig") as file:
        header, first, *others = csv.reader(file)
    assert (header, first) == (["Id", "Name", "Amount"], ["0", '\'=cmd|"/c calc"', "-1234.5"])
    assert others == [[str(id_), "Zürich", ""] for id_ in range(1, 500)]


def test_room_goes_to_headings_then_to_content_and_what_is_left_to_one_column():
    empty, date, name = WidthHint(100, 40, 0), WidthHint(80, 50, 95), WidthHint(200, 60, 900)
    assert distribute(100, [empty, date, name], 0) == [40, 80, 200]
    assert distribute(350, [empty, date, name], 0) == [40, 95, 215]
    assert distribute(600, [empty, date, name], 0) == [100, 95, 405]
    assert distribute(600, [WidthHint(100, 40, 110), date, name], 0) == [205, 95, 300]
    assert distribute(0, [WidthHint(80, 130, 20)], 0) == [130]


async def test_a_wrapped_cell_leaves_room_for_its_badge(local_desk):
    badge = Badge("alert", Tone.BAD)
    column = Column("text", "Text", str, badge=lambda row: badge, wraps=True)
    async with empty_window(local_desk) as live:
        table = DataTable(live, "wrapped", "", Shape([column], key=str), Listed(lambda desk: []))
        table.rows_model.set_rows([text := "The total is too high"])
        assert table.rows_model.index(0, 0).data(Qt.ItemDataRole.ForegroundRole) is None
        heights = []
        for spare in (60, 25):  # the second has room for the text alone
            table.setColumnWidth(0, table.fontMetrics().horizontalAdvance(text) + spare)
            heights.append(table.sizeHintForIndex(table.rows_model.index(0, 0)).height())
        table.deleteLater()
    assert heights[0] < heights[1]


async def test_columns_fit_their_content_sort_without_a_mouse_and_are_remembered(local_desk):
    items = [Item(1, "m" * 11), Item(2, "a")]
    async with shown_table(local_desk, items) as table:
        assert table.columnWidth(1) > max(table.fontMetrics().horizontalAdvance("m" * 11), 120)
        table.header().resizeSection(1, 50)
        menu = table.column_settings.sort_menu
        menu.aboutToShow.emit()
        menu.actions()[1].trigger()
        await eventually(lambda: [row.id for row in table.rows] == [2, 1])
        assert table.columnWidth(1) == 50
        table.header().moveSection(1, 0)

    async with shown_table(local_desk, items) as table:
        assert ([row.id for row in table.rows], table.columnWidth(1)) == ([2, 1], 50)
        assert [each.key for each in table.column_settings.visible()] == ["name", "id", "amount"]
        menu = table.column_settings.menu
        menu.aboutToShow.emit()
        menu.actions()[-1].trigger()  # Reset columns
        await eventually(lambda: [row.id for row in table.rows] == [1, 2])
        assert table.columnWidth(1) > 120
