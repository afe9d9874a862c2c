"""The field editor's trials, which wait for the network and can be cancelled."""

from collections.abc import Awaitable, Callable, Sequence
from operator import attrgetter
from typing import TypeVar

from PySide6.QtWidgets import QDialog, QWidget

from gtdesk.desk import field_trials
from gtdesk.desk.field_trials import TrialProgress
from gtdesk.errors import DeskError
from gtdesk.fields.definitions import Definition
from gtdesk.fields.trials import Trial
from gtdesk.generated.field_trials import Ui_FieldTrials
from gtdesk.gui import dialogs
from gtdesk.gui.forms import ChoiceField, FormDialog, TextField
from gtdesk.gui.live_desk import LiveDesk
from gtdesk.gui.table import Badge, Column, DataTable, Listed, Shape
from gtdesk.gui.theme import Tone
from gtdesk.gui.widgets.list_editor import saved_with
from gtdesk.gui.widgets.progress import ProgressDialog
from gtdesk.i18n import N_, _, grouped

Result = TypeVar("Result")


def _badge(trial: Trial) -> Badge:
    return Badge("check-circle", Tone.GOOD) if trial.value else Badge("minus-circle", Tone.MUTED)


TRIALS = Shape[Trial](
    [
        Column("security", N_("Security"), attrgetter("security.name"), width=240),
        Column(
            "value",
            N_("Value"),
            attrgetter("value"),
            width=360,
            text=lambda trial: trial.value or _("No value"),
            badge=_badge,
        ),
        Column("remark", N_("Remark"), attrgetter("remark"), stretches=True),
    ],
    key=attrgetter("security.id"),
)


class TrialsDialog(QDialog):
    def __init__(self, parent: QWidget, live: LiveDesk, trials: Sequence[Trial]) -> None:
        super().__init__(parent)
        self.ui = Ui_FieldTrials()
        self.ui.setupUi(self)
        self.setWindowTitle(_("Result of the test"))
        self.ui.verdict.setText(
            _("Securities with a value: {found} of {all}. Nothing was stored.").format(
                found=grouped(sum(bool(trial.value) for trial in trials)), all=grouped(len(trials))
            )
        )
        self.table = DataTable(
            live, "field-test", self.windowTitle(), TRIALS, Listed(lambda desk: trials)
        )
        self.ui.table_area.addWidget(self.table)
        self.ui.buttons.rejected.connect(self.reject)


async def watched(
    parent: QWidget, headline: str, work: Callable[[TrialProgress], Awaitable[Result]]
) -> Result:
    progress = ProgressDialog(parent, headline)
    progress.ui.bar.setMaximum(0)
    return await progress.during(work(TrialProgress(progress.report, progress.is_cancelled)))


async def try_rule(
    parent: QWidget, live: LiveDesk, draft: Definition, field_id: int | None
) -> None:
    trials = await watched(
        parent,
        _("Testing…"),
        lambda watch: live.call(field_trials.try_rule, draft, field_id, watch),
    )
    if not trials:
        raise _empty_scope()
    await dialogs.accepted(TrialsDialog(parent, live, trials))


async def propose_rule(parent: QWidget, live: LiveDesk, scope: Definition) -> str | None:
    """Ask for an example, and let the owner's model write a template for it."""
    if not (securities := await live.call(field_trials.public_securities, scope)):
        raise _empty_scope()
    securities.sort(key=lambda each: each.name.casefold())
    example = ChoiceField(_("Security"), [(each, each.name) for each in securities])
    wanted = TextField(_("Its value"))
    dialog = FormDialog(
        live,
        _("Propose rule"),
        [example, wanted],
        action=_("Ask the model"),
        explanation=_(
            "Give one example. The model writes a line that produces it, in one request."
        ),
    )
    dialog.setParent(parent, dialog.windowFlags())

    def ask(watch: TrialProgress) -> Awaitable[str]:
        return live.call(
            field_trials.propose_rule, scope.owner_id, example.value, wanted.value, watch
        )

    rule = await saved_with(dialog, lambda: watched(dialog, _("Asking the model…"), ask))
    return None if rule is None else str(rule)


def _empty_scope() -> DeskError:
    return DeskError(
        _("The owner’s client neither watches nor has traded a security that this can be tried on.")
    )
