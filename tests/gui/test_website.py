"""The window on a GT server's web address."""

from datetime import timedelta

from gtdesk import clock
from gtdesk.desk import saved, stores, tasks
from gtdesk.gui.connecting.wizard import Wizard
from gtdesk.gui.forms import FormDialog
from gtdesk.queue.listing import TaskFilter
from gtdesk.store.connecting import Step
from tests.gui.test_installations import launched
from tests.support import gt_website as gt
from tests.support.running import eventually
from tests.support.window import (
    adding,
    cells,
    click,
    dialog,
    fill,
    go_to,
    open_window,
    saved_preferences,
    showing,
    verdict_of,
)


async def test_from_the_wizard_to_the_next_days_code(local_desk, site):
    site.version, site.codes = "0.40.1", ["111111", "222222"]
    site.task(39, entity="Tenant", id_=8)
    site.use_gtnet(gt.peer(2, "https://peer.example"))
    counted = [gt.quality("Yahoo", 97.5, gt.YAHOO)]
    site.replies["security/historyquotequality"] = gt.quality("head", 97.5, members=counted)
    async with open_window(local_desk, runs_engine=False) as window:
        wizard = await adding(window, "GT server, by its web address")
        fill(wizard.kind, url=f"{site.url}/grafioschtrader/#/login", email=gt.ADMIN)
        fill(wizard.kind, password=gt.PASSWORD)
        fill(wizard, name="Home")
        assert "asks for the code" in await verdict_of(wizard)
        assert list(wizard.checklist.outcomes.values()) == ["Passed", "Failed", "Not tried"]
        fill(wizard.kind, code="111111")
        assert "Only its database would add" in await verdict_of(wizard)
        assert wizard.checklist.outcomes[Step.RIGHTS] == "Passed"
        click(wizard, "Save and open")

        shown = await showing(window, "Home")
        assert len(site.logins) == 2
        await eventually(lambda: shown.live.report)
        assert "GT’s database" in " ".join(each.summary for each in shown.live.report.problems)
        insights = go_to(window, "insights")
        insights.show_target("prices")
        await eventually(lambda: "97.5" in str(cells(insights.current.table, "completeness")))

        site.tokens.clear()
        clock.travel_to(clock.now() + timedelta(hours=25))
        await eventually(shown.banners.logged_out.isVisible)
        click(shown.banners.logged_out, "Log in…")
        form = await dialog(window, FormDialog)
        form.form.fields[-1].line.setText("222222")
        click(form, "Log in")
        await eventually(lambda: not any(d.isVisible() for d in window.findChildren(FormDialog)))
        assert await shown.live.call(tasks.page, TaskFilter())
        await eventually(shown.banners.logged_out.isHidden)
        assert len(site.logins) == 3
    written = saved_preferences()
    assert "rd%231" not in written
    assert saved.address_of(saved.named("Home")) == site.address()


async def test_a_saved_server_that_refuses_its_password_waits_for_a_login(site):
    saved.save(saved.SavedInstallation("Home", site.address()))
    stores.remember_password(site.address())
    site.password = "a new one"
    async with launched("Home") as window:
        await eventually(lambda: "refuses" in window.workspace.notice.ui.advice.text())
        click(window.workspace, "Log in…")
        wizard = await dialog(window, Wizard)
        fill(wizard.kind, password="a new one")
        click(wizard, "Save and open")
        await showing(window, "Home")
    assert len(site.logins) == 2
