import asyncio
from contextlib import closing
from datetime import timedelta

from PySide6.QtCore import QTimer
from PySide6.QtWidgets import QMessageBox

from gtdesk import clock
from gtdesk.desk import Desk, gtnet, gtnet_views
from gtdesk.desk.sample import sample_desk
from gtdesk.gtnet.codes import AttemptStatus
from gtdesk.gui.forms import FormDialog
from gtdesk.gui.gtnet.details import PeerDetails
from gtdesk.gui.gtnet.view import CLOCK_WATCH_MILLISECONDS
from tests.support.gtnet import (
    add_pair,
    address_of,
    befriend,
    envelope,
    join,
    listening,
    with_parameters,
)
from tests.support.gtnet_window import expanded
from tests.support.running import all_tasks, eventually, work_off_here
from tests.support.servers import free_port
from tests.support.window import (
    cells,
    choose,
    click,
    click_row,
    dialog,
    go_to,
    open_window,
    select_row,
    workspace,
)


def fill(form, **texts):
    for field in form.form.fields:
        if (value := texts.get(field.label)) is True:
            field.box.setChecked(True)
        elif value is not None:
            getattr(field.widget, "setText", getattr(field.widget, "setPlainText", None))(value)


async def submit(window, action, texts=None):
    form = await dialog(window, FormDialog)
    fill(form, **texts or {})
    click(form, action)
    await eventually(lambda: form not in window.findChildren(FormDialog) or not form.isVisible())


async def told(window):
    box = await dialog(window, QMessageBox)
    text = box.text()
    box.accept()
    return text


async def trigger(menu, text):
    (action,) = (each for each in menu.actions() if each.text() == text)
    await eventually(action.isEnabled)
    action.trigger()


def let_a_minute_pass(page):
    for timer in page.findChildren(QTimer):
        if timer.interval() == CLOCK_WATCH_MILLISECONDS:
            timer.setSingleShot(True)
            timer.start(0)


def tab_titles(tabs):
    return [tabs.tabText(index) for index in range(tabs.count())]


async def test_an_administrator_sets_gtnet_up_and_works_with_a_peer(local_desk, tmp_path):
    desk, port = local_desk, free_port()
    pair = add_pair(desk, "EUR", "CHF")
    with closing(Desk.open(tmp_path / "peer.db")) as peer:
        join(peer)
        back = gtnet.save_peer(peer, None, f"http://127.0.0.1:{port}")
        async with open_window(desk, runs_engine=False) as window:
            page = go_to(window, "gtnet")
            view = page.current
            await eventually(view.set_up.isEnabled)
            view.set_up.trigger()
            form = await dialog(window, FormDialog)
            fill(form, **{"Listen for peers": True, "Port": str(port)})
            for box in next(
                each for each in form.form.fields if each.label == "Serve"
            ).boxes.values():
                box.setChecked(True)
            await submit(window, "Save", {"This desk’s address": f"http://127.0.0.1:{port}"})

            with listening(peer), listening(desk):
                await eventually(view.add_peer.isEnabled)
                click(view, "Add peer…")
                await submit(window, "Save", {"Address": address_of(peer)})
                await trigger(view.peer_menu, "Shake hands")
                await eventually(lambda: cells(view.table, "status") == ["Own entry", "Online"])
                await trigger(view.table.menu, "Check status now")
                assert await told(window) == f"{address_of(peer)}: Online."

                await asyncio.to_thread(
                    gtnet.request_data, peer, back, gtnet.setup(peer).served, "<b>Hi"
                )
                await eventually(lambda: "1 request to answer" in cells(view.table, "remark"))
                details = await expanded(view, view.table.rows[1].id)
                threads = details.currentWidget()
                await eventually(lambda: "To be answered" in cells(threads, "state"))
                assert cells(threads, "text")[0].endswith("<b>Hi")
                await eventually(
                    lambda: workspace(window).ui.navigation.currentItem().text() == "GTNet (1)"
                )
                details.setCurrentWidget(details.attempts)
                advice = details.attempts.placeholder.ui.advice
                await eventually(lambda: "Peer > Send message" in advice.text())
                details.setCurrentWidget(threads)
                await select_row(threads, threads.rows[0].id)
                click(view, "Answer…")
                await submit(window, "Send")
                assert await told(window) == "The exchange is agreed."

                await trigger(view.peer_menu, "Send message…")
                await submit(window, "Send", {"Text": "Hello"})
                await trigger(view.announce_menu, "Maintenance…")
                await submit(window, "Send")
                await eventually(lambda: "Delivery attempts (2)" in tab_titles(details))
            await asyncio.to_thread(work_off_here, desk)

            page.show_target("deliveries")
            deliveries = page.current
            await eventually(lambda: cells(deliveries.table, "status") == ["Retryable failure"] * 2)
            await eventually(deliveries.retry.isEnabled)
            before = len(all_tasks(desk))
            click(deliveries, "Retry now")
            await eventually(lambda: len(all_tasks(desk)) > before)
            with listening(peer):
                await asyncio.to_thread(work_off_here, desk)
            choose(deliveries.choice, "Who has")
            await eventually(lambda: cells(deliveries.table, "target") == ["1 of 1 reached"] * 2)

            page.show_target("exchange")
            choose(page.current.choice, "Currency pairs")
            table = page.current.table
            await eventually(lambda: table.rows and page.current.set_all.isEnabled())
            click_row(table, table.rows_model.index_of(pair).siblingAtColumn(1))
            await eventually(lambda: table.rows[0].switched_on == {"receives_quotes"})
            assert cells(table, "receives_quotes") + cells(table, "sends_quotes") == ["Yes", "No"]
            click(page.current, "Set for all…")
            choose((await dialog(window, FormDialog)).form.fields[3], "On")
            await submit(window, "Save")
            await eventually(
                lambda: table.rows[0].switched_on == {"receives_quotes", "sends_history"}
            )

            page.show_target("log")
            await eventually(page.current.notice.isVisible)
            assert "g.gnet.use.log" in page.current.notice.ui.text.text()
            click(page.current, "Switch it on")
            await eventually(page.current.notice.isHidden)

            page.show_target("peers")
            await select_row(view.table, view.table.rows[1].id)
            await trigger(view.peer_menu, "Delete")
            click(await dialog(window, QMessageBox), "Delete")
            await eventually(
                lambda: len(view.table.rows) == 1 and not view.findChildren(PeerDetails)
            )


async def test_the_demo_shows_every_status_and_a_log_and_a_viewer_gets_no_attempts():
    with sample_desk() as desk:
        async with open_window(desk, runs_engine=False) as window:
            page = go_to(window, "gtnet")
            own, *_ = await eventually(lambda: page.current.table.rows)
            details = await expanded(page.current, own.id)
            details.setCurrentWidget(details.attempts)
            await eventually(lambda: "Delivery attempts (7)" in tab_titles(details))
            shown = set(await eventually(lambda: cells(details.attempts, "status")))
            assert all(".sample." in address for address in cells(page.current.table, "address"))
            today = clock.offset()
            clock.set_offset(today + timedelta(days=6))
            let_a_minute_pass(details)
            await eventually(lambda: cells(details.attempts, "status").count("Expired") == 3)
            assert [each.delivery.label for each in gtnet_views.threads(desk, own.id)] == [
                "Delivered"
            ] * 2
            clock.set_offset(today)
            page.show_target("deliveries")
            shown.update(await eventually(lambda: cells(page.current.table, "status")))
            assert shown == {AttemptStatus(code).label for code in range(6)}
            summary = page.current.ui.summary
            await eventually(lambda: summary.text() == "3 attempts are open.")
            assert page.current.retry.isEnabled()
            tries = dict(
                zip(cells(page.current.table, "status"), page.current.table.rows, strict=True)
            )
            assert tries["Retryable failure"].next_try_at <= clock.now()
            assert tries["Expired"].next_try_at is None
            clock.set_offset(today + timedelta(days=6))
            let_a_minute_pass(page.current)
            await eventually(lambda: summary.text() == "1 attempt is open.")
            await eventually(lambda: cells(page.current.table, "status").count("Expired") == 3)

            page.show_target("log")
            log = page.current
            await eventually(log.chart.isVisible)
            totals = cells(log.table, "sent")
            roles = {each.role: each.counts.requests for each in log.table.rows[0].parts}
            assert roles["We as consumer"] > roles["We as supplier"]  # as the sample has it
            choose(log.period, "Month")
            await eventually(lambda: log.table.rows[0].parts[0].parts[0].title.startswith("Month"))
            assert cells(log.table, "sent") == totals
            choose(log.kind, "Historical")
            await eventually(lambda: log.table.rows and cells(log.table, "sent") != totals)

            page.show_target("exchange")
            table = page.current.table
            supplied, *_ = await eventually(lambda: [row for row in table.rows if row.offers])
            model = table.rows_model
            supplier = model.item(model.index(0, 0, model.index_of(supplied.id)))
            assert supplied.offers[0].address in supplier.text

        async with open_window(desk, runs_engine=False, read_only=True) as window:
            page = go_to(window, "gtnet", "deliveries")
            view = page.current
            details = await expanded(view, own.id)
            await eventually(lambda: "Messages (2)" in tab_titles(details))
            assert not any(
                "Deliver" in each for each in tab_titles(page.ui.tabs) + tab_titles(details)
            )
            await select_row(view.table, view.table.rows[-1].id)
            actions = (view.set_up, view.add_peer, *view.peer_menu.actions())
            assert not any(action.isEnabled() for action in actions)


async def test_what_a_peer_has_announced_is_taken_back_by_hand(local_desk):
    join(local_desk)
    address = f"http://127.0.0.1:{free_port()}"
    peer_id = befriend(local_desk, address)
    old = {"waitDaysApply": 0, "message": None}
    with listening(local_desk) as post:
        for day in ("2099-01-05", "2099-01-06"):
            times = with_parameters(fromDateTime=f"{day}T10:00", toDateTime=f"{day}T11:00")
            post(envelope(address, 24, **old, **times))
        post(envelope(address, 25, **old, **with_parameters(closeStartDate="2099-02-01")))
        post(envelope(address, 26, **old))
    async with open_window(local_desk, runs_engine=False) as window:
        view = go_to(window, "gtnet").current
        details = await expanded(view, peer_id)
        assert "Has cancelled one of its windows" in cells(view.table, "remark")[1]
        assert details.currentWidget() is details.windows
        await eventually(lambda: len(details.windows.rows) == 2)
        await select_row(details.windows, details.windows.rows[0].id)
        details.remove_window.trigger()
        click(await dialog(window, QMessageBox), "Remove")
        await eventually(lambda: len(details.windows.rows) == 1)
        assert "Has cancelled" not in cells(view.table, "remark")[1]

        await trigger(view.peer_menu, "Remove closing date")
        click(await dialog(window, QMessageBox), "Keep in service")
        await eventually(lambda: "Closes on" not in cells(view.table, "remark")[1])
