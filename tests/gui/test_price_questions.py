"""Questions about prices in the Problems section, and recording a spin-off."""

from gtdesk.store.schema.actions import security_action
from tests.market.test_splits import holding
from tests.support.forms import enter
from tests.support.ledger import day, travel_to
from tests.support.market import Market, weekdays
from tests.support.running import eventually
from tests.support.window import button, cells, click, go_to, open_window, workspace


async def test_a_question_has_a_chart_and_is_answered_with_one_click(local_desk):
    travel_to(6, hour=9)
    market = Market(local_desk, None)
    glitch = market.security(name="Glitch", closes={2: 120, 3: 1.2, 4: 120, 5: 120})
    far = market.security(name="Far", closes=dict.fromkeys(range(2, 6), 3))
    for id_ in (glitch, far):
        holding(market, id_)
    async with open_window(local_desk, runs_engine=False) as window:
        page = go_to(window, "problems")
        await eventually(lambda: "Glitch" in " ".join(cells(page.table, "summary")))
        page.table.select(f"PRICE_IMPLAUSIBLE:{glitch}-stored-other-units")
        await eventually(lambda: page.details.chart and len(page.details.answers) == 3)
        await eventually(button(page.details, "Multiply them by 100").isEnabled)
        click(page.details, "Multiply them by 100")
        await eventually(lambda: "Glitch" not in " ".join(cells(page.table, "summary")))
        assert market.stored(glitch) == weekdays(2, 5, lambda n: 120)

        page.table.select(f"PRICE_IMPLAUSIBLE:{far}-stored-far-from-trades")
        await eventually(lambda: len(page.details.answers) == 1)
        click(page.details, "Another symbol…")
        securities = workspace(window).page.current
        await eventually(lambda: securities.spin_offs.owner)
        tabs = securities.ui.tabs
        assert (securities.spin_offs.owner.id, tabs.tabText(tabs.currentIndex())) == (
            far,
            "Connectors",
        )

        tabs.setCurrentWidget(securities.spin_offs)
        await enter(window, securities.spin_offs.new_action, {"Ex-date": day(4)})
        await eventually(
            lambda: market.rows(security_action, "security_id", "day") == [(far, day(4))]
        )
