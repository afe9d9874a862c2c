"""The icons, which are drawn from a font."""

import pytest
from PySide6.QtCore import QSize
from PySide6.QtGui import QIcon

from gtdesk.gui import theme
from gtdesk.gui.theme import LIGHT, Tone

QUARTER_PIXEL = 64  # in opacity


@pytest.mark.parametrize("ratio", [1, 2])
@pytest.mark.parametrize(
    ("mode", "colour"), [(QIcon.Mode.Normal, LIGHT.bad), (QIcon.Mode.Disabled, LIGHT.faint)]
)
def test_an_icon_is_centred_sharp_and_in_its_colour(qapp, ratio, mode, colour):
    image = theme.icon("circle", Tone.BAD).pixmap(QSize(20, 20), ratio, mode).toImage()
    side = 20 * ratio
    across = [image.pixelColor(x, side // 2).alpha() for x in range(side)]
    down = [image.pixelColor(side // 2, y).alpha() for y in range(side)]

    assert image.size() == QSize(side, side)
    assert image.pixelColor(side // 2, side // 2).name() == colour
    assert across == pytest.approx(across[::-1], abs=QUARTER_PIXEL)
    assert across == pytest.approx(down, abs=QUARTER_PIXEL)
    assert not across[0]
