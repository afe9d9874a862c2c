"""Icons drawn from the font of the Material Design Icons, which the build takes from QtAwesome.

QtAwesome itself loads all of Qt and twelve fonts, which would delay every start by a tenth.
"""

import json
from functools import cache

from PySide6.QtCore import QRect, QSize, Qt
from PySide6.QtGui import QColor, QIcon, QIconEngine, QPainter, QPainterPath, QPixmap, QRawFont

from gtdesk.paths import RESOURCES

FONT_PIXELS = 512
GLYPH_SHARE = 0.875  # of the icon's height


class GlyphEngine(QIconEngine):
    def __init__(self, name: str, enabled: str, disabled: str) -> None:
        super().__init__()
        self._name, self._enabled, self._disabled = name, enabled, disabled
        self._outline = _outline(name)

    def paint(self, painter: QPainter, rect: QRect, mode: QIcon.Mode, state: QIcon.State) -> None:
        scale = round(GLYPH_SHARE * min(rect.width(), rect.height())) / FONT_PIXELS
        colour = self._disabled if mode is QIcon.Mode.Disabled else self._enabled
        painter.save()
        painter.setRenderHint(QPainter.RenderHint.Antialiasing)
        painter.translate(rect.toRectF().center())
        painter.scale(scale, scale)
        painter.fillPath(self._outline, QColor(colour))
        painter.restore()

    def pixmap(self, size: QSize, mode: QIcon.Mode, state: QIcon.State) -> QPixmap:
        pixmap = QPixmap(size)
        pixmap.fill(Qt.GlobalColor.transparent)
        with QPainter(pixmap) as painter:
            self.paint(painter, pixmap.rect(), mode, state)
        return pixmap

    def clone(self) -> QIconEngine:
        return GlyphEngine(self._name, self._enabled, self._disabled)


def _outline(name: str) -> QPainterPath:
    """With the middle of the glyph's square at the origin."""
    font = _font()
    (glyph,) = font.glyphIndexesForString(chr(int(_code_points()[name], 16)))
    outline = font.pathForGlyph(glyph)
    return outline.translated(-FONT_PIXELS / 2, (font.ascent() - font.descent()) / 2)


@cache
def _font() -> QRawFont:
    return QRawFont(str(RESOURCES / "icons" / "material.ttf"), FONT_PIXELS)


@cache
def _code_points() -> dict[str, str]:
    return dict(json.loads((RESOURCES / "icons" / "material.json").read_bytes()))
