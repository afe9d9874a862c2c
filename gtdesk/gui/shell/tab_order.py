"""Sets the tab order by position on screen. Qt's default is the order of creation."""

from collections.abc import Iterator
from functools import cmp_to_key
from itertools import pairwise

from PySide6.QtCore import Qt
from PySide6.QtWidgets import QWidget


def set_by_position(parent: QWidget) -> None:
    for earlier, later in pairwise(_stops(parent)):
        QWidget.setTabOrder(earlier, later)


def _stops(widget: QWidget) -> Iterator[QWidget]:
    if widget.focusPolicy() & Qt.FocusPolicy.TabFocus and widget.focusProxy() is None:
        yield widget
    children = (child for child in widget.children() if isinstance(child, QWidget))
    shown = [child for child in children if child.isVisible() and not child.isWindow()]
    for child in sorted(shown, key=cmp_to_key(_compare)):
        yield from _stops(child)


def _compare(first: QWidget, second: QWidget) -> int:
    one, other = first.geometry(), second.geometry()
    are_side_by_side = one.top() < other.bottom() and other.top() < one.bottom()
    return one.left() - other.left() if are_side_by_side else one.top() - other.top()
