"""Adapts a tree of row objects to Qt, and turns each new list of them into small changes.

Rows keep their identity by key, so a view's selection and open rows survive an update.
"""

import html
from collections.abc import Callable, Hashable, Sequence
from dataclasses import dataclass, field, replace
from itertools import chain, groupby
from typing import Any, Generic

from PySide6.QtCore import QAbstractItemModel, QModelIndex, QObject, QPersistentModelIndex, Qt

from gtdesk import formats
from gtdesk.gui import theme
from gtdesk.gui.table.columns import Column, Note, Row, Shape
from gtdesk.gui.theme import Tone
from gtdesk.i18n import _, counted

Index = QModelIndex | QPersistentModelIndex
Role = Qt.ItemDataRole

ROOT = QModelIndex()
MOST_CHILDREN = 2000
LONGEST_TOOLTIP = 600
LEFT = Qt.AlignmentFlag.AlignLeft | Qt.AlignmentFlag.AlignVCenter
RIGHT = Qt.AlignmentFlag.AlignRight | Qt.AlignmentFlag.AlignVCenter


@dataclass(eq=False)
class Node:
    key: Hashable
    item: Any  # a row or a Note
    parent: "Node | None" = None
    position: int = 0
    children: list["Node"] = field(default_factory=list)


class RowModel(QAbstractItemModel, Generic[Row]):
    def __init__(self, shape: Shape[Row], parent: QObject | None = None) -> None:
        super().__init__(parent)
        self.shape = shape
        self.columns = shape.columns
        self._root = Node(None, None)

    @property
    def rows(self) -> list[Row]:
        return [node.item for node in self._root.children]

    def set_rows(self, rows: Sequence[Row]) -> None:
        self.columns = [_evened(column, rows) for column in self.shape.columns]
        self._update(self._root, rows)

    def set_shape(self, shape: Shape[Row]) -> None:
        self.beginResetModel()
        self.shape, self.columns = shape, shape.columns
        self.endResetModel()

    def item(self, index: Index) -> Row | Note:
        return self._node(index).item  # type: ignore[no-any-return]

    def index_of(self, key: Hashable) -> QModelIndex:
        """The index of a top-level row, or else of a child of one; invalid if it is not loaded."""
        tops = self._root.children
        nodes = chain(tops, (child for top in tops for child in top.children))
        return next((self._index(node) for node in nodes if node.key == key), ROOT)

    def index(self, row: int, column: int, parent: Index = ROOT) -> QModelIndex:
        siblings = self._node(parent).children
        if 0 <= row < len(siblings) and 0 <= column < len(self.columns) and parent.column() <= 0:
            return self.createIndex(row, column, siblings[row])
        return ROOT

    def parent(self, child: Index = ROOT) -> QModelIndex:  # type: ignore[override]
        return self._index(self._node(child).parent or self._root)

    def rowCount(self, parent: Index = ROOT) -> int:
        return len(self._node(parent).children) if parent.column() <= 0 else 0

    def columnCount(self, parent: Index = ROOT) -> int:
        return len(self.columns)

    def headerData(
        self, section: int, orientation: Qt.Orientation, role: int = Role.DisplayRole
    ) -> object:
        if orientation == Qt.Orientation.Horizontal and role == Role.DisplayRole:
            return _(self.columns[section].title)
        if orientation == Qt.Orientation.Horizontal and role == Role.TextAlignmentRole:
            return RIGHT if self.columns[section].numeric else LEFT
        return None

    def data(self, index: Index, role: int = Role.DisplayRole) -> object:
        answer = _ANSWERS.get(role)
        if answer is None or not index.isValid():
            return None
        item = self._node(index).item
        if isinstance(item, Note):
            return item.text if role == Role.DisplayRole and index.column() == 0 else None
        return answer(self.columns[index.column()], item)

    def _node(self, index: Index) -> Node:
        return index.internalPointer() or self._root  # type: ignore[return-value]

    def _index(self, node: Node, column: int = 0) -> QModelIndex:
        return ROOT if node is self._root else self.createIndex(node.position, column, node)

    def _update(self, parent: Node, items: Sequence[Row | Note]) -> None:
        wanted = {self._key_of(item): item for item in items}
        self._remove_all_but(parent, wanted)
        kept = {node.key: node for node in parent.children}
        self._reorder(parent, [kept[key] for key in wanted if key in kept])
        for is_new, run in groupby(enumerate(wanted), key=lambda entry: entry[1] not in kept):
            if is_new:
                self._insert(parent, [Node(key, wanted[key], parent, at) for at, key in run])
        for key, node in kept.items():
            if node.item != wanted[key]:
                node.item = wanted[key]
                self.dataChanged.emit(self._index(node), self._index(node, len(self.columns) - 1))
                self._update(node, self._children_of(node.item))

    def _remove_all_but(self, parent: Node, wanted: dict[Hashable, Row | Note]) -> None:
        runs = groupby(parent.children, key=lambda node: node.key in wanted)
        for gone in reversed([list(run) for stays, run in runs if not stays]):
            first, last = gone[0].position, gone[-1].position
            self.beginRemoveRows(self._index(parent), first, last)
            del parent.children[first : last + 1]
            _renumber(parent)
            self.endRemoveRows()

    def _reorder(self, parent: Node, ordered: list[Node]) -> None:
        if ordered == parent.children:
            return
        self.layoutAboutToBeChanged.emit()
        before = self.persistentIndexList()
        parent.children = ordered
        _renumber(parent)
        after = [self._index(self._node(index), index.column()) for index in before]
        self.changePersistentIndexList(before, after)
        self.layoutChanged.emit()

    def _insert(self, parent: Node, nodes: list[Node]) -> None:
        first = nodes[0].position
        self.beginInsertRows(self._index(parent), first, nodes[-1].position)
        parent.children[first:first] = [self._with_descendants(node) for node in nodes]
        _renumber(parent)
        self.endInsertRows()

    def _with_descendants(self, node: Node) -> Node:
        node.children = [
            self._with_descendants(Node(self._key_of(item), item, node, position))
            for position, item in enumerate(self._children_of(node.item))
        ]
        return node

    def _key_of(self, item: Row | Note) -> Hashable:
        return item if isinstance(item, Note) else self.shape.key(item)

    def _children_of(self, item: Row | Note) -> Sequence[Row | Note]:
        children = () if isinstance(item, Note) else self.shape.children_of(item)
        if (surplus := len(children) - MOST_CHILDREN) <= 0:
            return children
        rest = counted("The export has {n} more row.", "The export has {n} more rows.", surplus)
        return [*children[:MOST_CHILDREN], Note(rest)]


def _evened(column: Column[Row], rows: Sequence[Row]) -> Column[Row]:
    if not column.even_decimals:
        return column
    most = max((formats.decimals_of(each or 0) for each in set(map(column.value, rows))), default=0)
    most = 2 if most == 1 else most  # money is never written with one
    return replace(column, text=lambda row: formats.number(column.value(row), most))


def _renumber(parent: Node) -> None:
    for position, node in enumerate(parent.children):
        node.position = position


def _first_line(column: Column[Row], row: Row) -> str:
    return column.text_of(row)[:LONGEST_TOOLTIP].partition("\n")[0]


def _tooltip(column: Column[Row], row: Row) -> str | None:
    # Qt guesses whether a tooltip is HTML, so it has to be HTML for certain.
    text = html.escape(column.text_of(row)[:LONGEST_TOOLTIP])
    return f"<p style='white-space: pre-wrap'>{text}</p>" if text else None


def _icon(column: Column[Row], row: Row) -> object:
    badge = column.badge and column.badge(row)
    return badge and theme.icon(badge.icon, badge.tone)


def _text_colour(column: Column[Row], row: Row) -> object:
    """A word may be red, but a whole sentence would be hard to read."""
    badge = column.badge(row) if column.badge and not column.wraps else None
    return theme.colour(badge.tone) if badge and badge.tone is Tone.BAD else None


_ANSWERS: dict[int, Callable[[Column[Any], Any], object]] = {
    Role.DisplayRole: _first_line,
    Role.ToolTipRole: _tooltip,
    Role.DecorationRole: _icon,
    Role.ForegroundRole: _text_colour,
    Role.TextAlignmentRole: lambda column, row: RIGHT if column.numeric else LEFT,
}
