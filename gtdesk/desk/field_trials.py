"""Tries a field's rule, or a key, before anything is saved."""

from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass

from gtdesk.desk import field_owners
from gtdesk.desk.desk import Desk
from gtdesk.errors import Cancelled, DeskError
from gtdesk.fields import definitions, filling, general, keys, proposals, scope, trials, values
from gtdesk.fields.asking import ModelRequester
from gtdesk.fields.codes import FillSource, Purpose
from gtdesk.fields.definitions import Definition
from gtdesk.fields.keys import UsableKey
from gtdesk.fields.research import Researcher
from gtdesk.fields.scope import SecurityFacts
from gtdesk.fields.trials import Trial
from gtdesk.i18n import _
from gtdesk.users.administrators import main_administrator
from gtdesk.users.directory import client_of, users_of_client

SAMPLE_SIZE = 5


@dataclass(frozen=True)
class TrialProgress:
    """The callbacks that report a trial's progress and say whether it is cancelled."""

    report: Callable[[float, str], None] = lambda fraction, activity: None
    is_cancelled: Callable[[], bool] = lambda: False

    def check_stop(self) -> None:
        if self.is_cancelled():
            raise Cancelled


def public_securities(desk: Desk, draft: Definition) -> list[SecurityFacts]:
    """The securities in the field's scope whose facts may leave this computer."""
    with desk.store.read() as db:
        return list(filter(proposals.may_be_sent, scope.securities(db, draft)))


def try_rule(
    desk: Desk, draft: Definition, field_id: int | None, progress: TrialProgress
) -> list[Trial]:
    """Try a template on all securities in scope, or a lookup or description on a few."""
    definitions.check_rule(draft.source, draft.rule)
    with desk.store.read() as db:
        securities = scope.securities(db, draft)
        if draft.source is FillSource.TEMPLATE:
            found = filling.template_values(db, draft, securities)
            return [Trial(each, found[each.id]) for each in securities]
        saved = definitions.find(db, field_id)
        known = values.read(db, saved) if saved else {}
    public = sorted(filter(proposals.may_be_sent, securities), key=lambda each: not each.isin)
    sample = public[:SAMPLE_SIZE]
    if draft.source is FillSource.LOOKUP:
        _check_online(desk)
        return trials.look_up(draft, sample, progress.check_stop)
    with closing(_owners_requester(desk, draft.owner_id, Purpose.VALUE, progress)) as requester:
        return trials.ask_model(
            Researcher(requester, draft, securities, known),
            sample,
            lambda done, security: progress.report(done / len(sample), security.name),
        )


def propose_rule(
    desk: Desk, owner_id: int, example: SecurityFacts, wanted: str, progress: TrialProgress
) -> str:
    """Let the owner's model write a template that gives `wanted` for the example."""
    if example.is_private:
        raise DeskError(_("A private security is never sent to a language model."))
    with desk.store.read() as db:
        facts = filling.facts_of(example, general.yahoo_symbols(db, [example]).get(example.id))
    with closing(_owners_requester(desk, owner_id, Purpose.RULE, progress)) as requester:
        return trials.propose_rule(requester, facts, wanted)


def try_key(desk: Desk, key: keys.ModelKey, progress: TrialProgress) -> None:
    """Send one small request, which counts like any other. Raises `DeskError` if it fails."""
    with desk.store.read() as db:
        payer = (users_of_client(db, key.client_id) or [main_administrator(db)])[0]
    accesses = keys.required([key], desk.name)
    with closing(_requester(desk, accesses, payer.id, Purpose.KEY_TEST, progress)) as requester:
        trials.greet(requester)


def _owners_requester(
    desk: Desk, owner_id: int, purpose: Purpose, progress: TrialProgress
) -> ModelRequester:
    with desk.store.read() as db:
        field_owners.require_owner(desk, db, owner_id)
        switched_on = keys.switched_on(db, client_of(db, owner_id))
    return _requester(desk, keys.required(switched_on, desk.name), owner_id, purpose, progress)


def _requester(
    desk: Desk,
    accesses: Sequence[UsableKey],
    user_id: int,
    purpose: Purpose,
    progress: TrialProgress,
) -> ModelRequester:
    _check_online(desk)
    return ModelRequester(
        accesses=accesses,
        user_id=user_id,
        purpose=purpose,
        write=desk.store.write,
        check_stop=progress.check_stop,
    )


def _check_online(desk: Desk) -> None:
    if desk.offline:
        raise DeskError(_("This needs the network, and GT Desk is set to work offline."))
