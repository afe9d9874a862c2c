"""Imports a transaction or price file, after showing what would become of each line."""

import asyncio
from collections.abc import Callable, Sequence
from functools import partial
from operator import attrgetter
from pathlib import Path
from typing import Any

from PySide6.QtWidgets import QDialog, QDialogButtonBox

from gtdesk.csv_files.mapping import FileKind
from gtdesk.csv_files.notation import DateOrder, DecimalMark, Notation, quoted
from gtdesk.csv_files.report import ImportReport, LineReport, LineVerdict
from gtdesk.csv_files.table import UnknownHeadings
from gtdesk.desk import csv_imports, csv_mappings, holdings, owners
from gtdesk.desk.account_choices import account_choices
from gtdesk.desk.csv_imports import Keep
from gtdesk.errors import DeskError
from gtdesk.generated.csv_import import Ui_CsvImport
from gtdesk.gui import dialogs
from gtdesk.gui.data.accounts import ask_account
from gtdesk.gui.data.clients import ask_client
from gtdesk.gui.data.portfolios import ask_portfolio
from gtdesk.gui.data.security_form import ask_security
from gtdesk.gui.forms import ChoiceField, Field, FlagField, Form, FormDialog, NumberField
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.stores.csv_mapping import ask_mapping
from gtdesk.gui.table import Badge, Column, DataTable, Listed, Shape
from gtdesk.gui.table.columns import as_text
from gtdesk.gui.theme import Tone
from gtdesk.i18n import N_, _, counted
from gtdesk.ledger.accounts import Account
from gtdesk.market.codes import CLOSE_ANSWERS, PriceAnswer
from gtdesk.market.price_files import PRICE_FILES
from gtdesk.statements.booking import StatementReport
from gtdesk.statements.destination import MissingRecord
from gtdesk.statements.layouts import TRANSACTION_FILES
from gtdesk.statements.writing import FILE_PREFIX

# Reads the fields, and gives the desk's operation with all but `keep`, `notation` and `mapping`.
Operation = Callable[[], Callable[..., ImportReport]]

_BADGES = {
    LineVerdict.PROBLEM: Badge("alert-circle", Tone.BAD),
    LineVerdict.NEW: Badge("plus-circle-outline", Tone.GOOD),
    LineVerdict.REPLACES: Badge("swap-horizontal", Tone.WARNING),
    LineVerdict.CORRECTS: Badge("swap-horizontal", Tone.WARNING),
    LineVerdict.DIFFERS: Badge("not-equal-variant", Tone.WARNING),
    LineVerdict.MISFIT: Badge("help-circle-outline", Tone.WARNING),
    LineVerdict.KNOWN: Badge("check", Tone.MUTED),
    LineVerdict.PASSED_OVER: Badge("minus", Tone.MUTED),
}


def _columns(*figures: Column[LineReport]) -> Shape[LineReport]:
    result = attrgetter("verdict")
    return Shape(
        [
            Column("line", N_("Line"), attrgetter("place.line"), width=60, numeric=True),
            Column(
                "verdict", N_("Result"), result, badge=lambda row: _BADGES[row.verdict], width=130
            ),
            Column("day", N_("Date"), attrgetter("day"), width=100),
            *figures,
            Column("remark", N_("Remark"), attrgetter("remark"), stretches=True),
        ],
        key=attrgetter("place"),
    )


def _value(title: str) -> Column[LineReport]:
    text = attrgetter("figure")
    return Column("value", title, attrgetter("value"), text=text, numeric=True, width=130)


def _transaction_columns(files: Sequence[str]) -> Shape[LineReport]:
    file = Column[LineReport]("file", N_("File"), lambda row: files[row.place.file - 1], width=140)
    subject = Column[LineReport]("subject", N_("Transaction"), attrgetter("subject"), width=210)
    return _columns(*[file][: len(files) - 1], subject, _value(N_("Amount")))


_PRICES = _columns(_value(N_("Closing price")))


async def import_either(live: LiveDesk, path: Path) -> None:
    if path.suffix.lower() == ".zip":
        await import_transactions(live, path=path)
        return
    question = _("What does {file} hold?").format(file=path.name)
    answer = await dialogs.choose(live.window, question, "", [_("Transactions"), _("Prices")])
    if answer is not None:
        await (import_transactions, import_prices)[answer](live, path=path)


async def import_transactions(live: LiveDesk, *, path: Path | None = None) -> None:
    if not (await live.call(account_choices) or await _add_first_account(live)):
        return
    title, accounts = _("Import transactions"), await live.call(account_choices)
    if (path := path or await _choose_file(live, title, " *.zip")) is None:
        return
    targets = csv_imports.targets_among(accounts)
    offered = [(None, _("Choose…")), *((each.id, each.title) for each in targets)]
    files = await asyncio.to_thread(csv_imports.accounts_of, path, accounts)
    # Of several files, only those are asked about whose names do not tell.
    asked = {
        index: ChoiceField(_("Account") if len(files) == 1 else quoted(name), offered, named)
        for index, (name, named) in enumerate(files)
        if len(files) == 1 or named is None
    }
    paying = ChoiceField[int](_("Cash account"), optional=True)
    confirmed = FlagField(_("Confirm questions"))
    confirmed.box.setText(_("Also book lines that raise one, such as a future date"))

    def account_ids() -> list[int | None]:
        return [asked[i].current if i in asked else named for i, (_name, named) in enumerate(files)]

    def offer_cash_accounts() -> None:
        chosen = account_ids()
        portfolios = [each.portfolio_id for each in accounts if each.id in chosen]
        theirs = [each for each in accounts if each.currency and each.portfolio_id in portfolios]
        preferred = _("For {currency}: {account}")
        choices = [(a.id, preferred.format(currency=a.currency, account=a.name)) for a in theirs]
        paying.set_choices([(None, _("By each line’s currency")), *choices])

    def operation() -> Callable[..., ImportReport]:
        if any(field.entered is None for field in asked.values()):
            raise DeskError(_("Choose the account that the file belongs to."))
        ids = list(filter(None, account_ids()))
        book = partial(
            csv_imports.import_transactions,
            cash_account_id=paying.entered,
            confirmed=confirmed.value,
            answers=dict(dialog.answers),
        )
        return lambda desk, **options: book(desk, path, *ids, **options)

    offer_cash_accounts()
    for field in asked.values():
        field.changed.connect(offer_cash_accounts)
    fields: list[Field[Any]] = [*asked.values(), paying, confirmed]
    shape = _transaction_columns([Path(name).stem.removeprefix(FILE_PREFIX) for name, _id in files])
    dialog = CsvDialog(live, title, path, TRANSACTION_FILES, shape, fields, operation)
    if await dialog.ask():
        await live.call(holdings.queue_first_check)


async def _add_first_account(live: LiveDesk) -> bool:
    """With the client and the portfolio that it lacks. False if the user gives up."""
    steps = _(
        "Enter whose money it is (the client), the bank or broker (a portfolio), and the cash"
        " account there. The preview then offers to add what else the file needs."
    )
    clients = await live.call(owners.client_rows)
    portfolios = await live.call(owners.portfolio_rows)
    return bool(
        await dialogs.confirm(live.window, _("Transactions need an account."), steps, _("Add one…"))
        and (clients or await ask_client(live))
        and (portfolios or await ask_portfolio(live))
        and await ask_account(live, None)
    )


async def import_prices(
    live: LiveDesk, instrument_id: int | None = None, *, path: Path | None = None
) -> None:
    title, known = _("Import prices"), await live.call(csv_imports.instruments)
    if not known:
        raise DeskError(_("Prices need a security or a currency pair. Add one first."))
    if (path := path or await _choose_file(live, title)) is None:
        return
    offered = [(None, _("Choose…")), *((each.id, each.title) for each in known)]
    instrument = ChoiceField(_("Instrument"), offered, instrument_id)
    ways = [(False, _("Keep them")), (True, _("Replace those that differ"))]
    overwrite = ChoiceField(_("Stored closes"), ways)
    answers = [(None, _("Hold them back")), *((each, each.label) for each in CLOSE_ANSWERS)]
    misfits = ChoiceField[PriceAnswer](_("Closes that do not fit"), answers, optional=True)

    def operation() -> Callable[..., ImportReport]:
        if instrument.entered is None:
            raise DeskError(_("Choose the instrument that the file belongs to."))
        return partial(
            csv_imports.import_prices,
            path=path,
            instrument_id=instrument.value,
            overwrite=overwrite.value,
            misfits=misfits.entered,
        )

    fields: list[Field[Any]] = [instrument, overwrite, misfits]
    await CsvDialog(live, title, path, PRICE_FILES, _PRICES, fields, operation).ask()


class CsvDialog(QDialog):
    def __init__(
        self,
        live: LiveDesk,
        title: str,
        path: Path,
        kind: FileKind,
        shape: Shape[LineReport],
        fields: Sequence[Field[Any]],
        operation: Operation,
    ) -> None:
        super().__init__(live.window)
        self._live = live
        self._path, self._kind = path, kind
        self._operation = operation
        self.answers: dict[str, str] = {}  # to the questions of lines, by their places
        self._report: ImportReport | None = None
        self._question = 0  # rises with every preview, so that late answers are dropped
        self._is_importing = False
        self.ui = Ui_CsvImport()
        self.ui.setupUi(self)
        self.setWindowTitle(title)
        self.ui.file.setText(path.name)

        as_shown = (None, _("As the file shows"))
        marks = [(DecimalMark.POINT, _("Point")), (DecimalMark.COMMA, _("Comma"))]
        orders = [(DateOrder.DAY_FIRST, _("Day first")), (DateOrder.MONTH_FIRST, _("Month first"))]
        self.decimal_mark = ChoiceField(_("Decimal mark"), [as_shown, *marks], optional=True)
        self.date_order = ChoiceField(_("Order of dates"), [as_shown, *orders], optional=True)
        self.mapping = ChoiceField[str](_("Mapping"), optional=True)
        self.fields = fields
        self.ui.options.addWidget(Form(fields), 3)
        self.ui.options.addWidget(Form([self.mapping, self.decimal_mark, self.date_order]), 2)
        self.table = DataTable(live, f"{kind.name}-file", title, shape, Listed(lambda desk: []))
        self.table.when_empty = lambda: None
        self.ui.table_area.addWidget(self.table)
        self._go = self.ui.buttons.button(QDialogButtonBox.StandardButton.Ok)
        self._go.setDefault(True)
        self.ui.buttons.button(QDialogButtonBox.StandardButton.Cancel).setAutoDefault(False)

        for field in (*fields, self.mapping, self.decimal_mark, self.date_order):
            field.changed.connect(live.slot(self._preview))
        self.ui.add_lacking.clicked.connect(live.slot(self._add_missing))
        self.ui.map_columns.clicked.connect(live.slot(self._map_columns))
        self.ui.answer.clicked.connect(live.slot(self._answer))
        self.ui.only_problems.toggled.connect(self._show_lines)
        self.table.selection_changed.connect(self._show_remark)
        self.ui.buttons.accepted.connect(live.slot(self._import))
        self.ui.buttons.rejected.connect(self.reject)

    async def ask(self) -> bool:
        """Whether the file was imported."""
        live = self._live
        self._show(None)  # or it would open with every button, until the preview has begun
        live.spawn(self._offer_mappings)
        self.fields[0].widget.setFocus()
        if not (await dialogs.accepted(self) and (report := self._report)):
            return False
        await dialogs.tell(live.window, report.outcome)
        return True

    def reject(self) -> None:
        if not self._is_importing:
            self._question += 1
            super().reject()

    async def _run(self, keep: Keep) -> ImportReport:
        notation = Notation(self.decimal_mark.entered, self.date_order.entered)
        operation, mapping = self._operation(), self.mapping.entered
        return await self._live.call(operation, keep=keep, notation=notation, mapping=mapping)

    async def _offer_mappings(self, chosen: str | None = None) -> None:
        """This starts a preview, as every change of a field does."""
        saved = await self._live.call(csv_mappings.saved, self._kind)
        choices = [(None, _("By the file’s headings")), *((each.name, each.name) for each in saved)]
        self.mapping.set_choices(choices, chosen)

    async def _map_columns(self) -> None:
        if name := await ask_mapping(self._live, self._kind, self._path, self.mapping.entered):
            await self._offer_mappings(name)

    @property
    def _asking(self) -> list[LineReport]:
        """The lines with a question: the selected, those with a problem, then the unanswered."""
        if self._report is None:
            return []
        unanswered = [each for each in self._report.lines if str(each.place) not in self.answers]
        lines = (*self.table.selected(), *self._report.problems, *unanswered)
        return [each for each in lines if each.question]

    async def _answer(self) -> None:
        line, *_others = self._asking
        assert line.question is not None
        question = line.question
        field: Field[Any] = (
            ChoiceField(question.label, question.choices.items(), question.proposed)
            if question.choices
            else NumberField(question.label)
        )

        async def note() -> None:
            self.answers[str(line.place)] = str(field.value)
            self.table.clearSelection()  # so that the button goes on to the next question

        about = f"{as_text(line.day)} · {line.subject} · {line.figure}\n{line.remark}"
        form = FormDialog(
            self._live, self.windowTitle(), [field], action=_("Save"), explanation=about
        )
        if await form.submit(note):
            await self._preview()

    async def _preview(self) -> None:
        self._question = question = self._question + 1
        self._show(None, _("Reading the file…"))
        try:
            report, problem = await self._run(Keep.NOTHING), ""
        except UnknownHeadings as error:
            report, problem = None, f"{error} {_('Map its columns once, with the button above.')}"
        except DeskError as error:
            report, problem = None, str(error)
        if question == self._question:
            self._show(report, problem)

    @property
    def _lacking(self) -> list[MissingRecord]:
        return self._report.lacking if isinstance(self._report, StatementReport) else []

    async def _add_missing(self) -> None:
        """Ask for each missing account and security in turn, until the user cancels."""
        for each in self._lacking:
            if isinstance(each, Account):
                added = await ask_account(self._live, each)
            else:
                added = await ask_security(self._live, each)
            if added is None:
                break
        await self._preview()

    async def _import(self) -> None:
        if self._report is None or self._is_importing:
            return
        # Lines are left out only if the user has seen that some will be.
        keep = Keep.GOOD_LINES if self._report.problems else Keep.ALL_OR_NOTHING
        self._is_importing = True
        self.setEnabled(False)
        try:
            report = await self._run(keep)
        finally:
            self._is_importing = False
            self.setEnabled(True)
        self._show(report)
        if keep is Keep.GOOD_LINES or not report.problems:
            self.accept()

    def _show(self, report: ImportReport | None, instead: str = "") -> None:
        self._report = report
        changes, problems = (report.changes, report.problems) if report else (0, [])
        self.ui.summary.setText(report.summary if report else "")
        self.ui.add_lacking.setVisible(bool(self._lacking))
        self.ui.only_problems.setVisible(bool(problems))
        self.ui.only_problems.setChecked(bool(problems))
        self.table.placeholder.say(
            _("No preview") if instead else _("No lines"), instead, "file-delimited-outline"
        )
        self._go.setEnabled(changes > 0)
        self._go.setText(
            counted("Import {n} line", "Import {n} lines", changes) if changes else _("Import")
        )
        self._show_lines()

    def _show_lines(self) -> None:
        lines = []
        if self._report is not None:
            only_problems = self.ui.only_problems.isChecked()
            lines = self._report.problems if only_problems else self._report.lines
        self.table.set_source(Listed(lambda desk: lines))
        self._show_remark()

    def _show_remark(self) -> None:
        """Show the selected line's remark in full, since its cell may cut it off."""
        remarks = [row.remark for row in self.table.selected()]
        self.ui.answer.setVisible(bool(self._asking))
        has_problems = self._report is not None and bool(self._report.problems)
        advice = _("Lines with a problem are left out. Import the file again once they are mended.")
        self.ui.remark.setText(remarks[0] if remarks else advice if has_problems else "")


async def _choose_file(live: LiveDesk, title: str, more: str = "") -> Path | None:
    kinds = _("CSV files") + f" (*.csv *.tsv *.txt{more})"
    return await dialogs.file_to_open(live.window, title, kinds)
