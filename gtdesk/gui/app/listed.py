"""The installations that the window opens by itself: the user's own store and the saved ones."""

from dataclasses import replace

from gtdesk import addresses
from gtdesk.desk import saved
from gtdesk.desk.saved import SavedInstallation
from gtdesk.gui.preferences import Preference
from gtdesk.gui.window import StoreChoice

HOLDS_OWN_STORE = Preference(saved.HOLDS_OWN_STORE_KEY, True)
LAST_USED = Preference("installations/last_used", "")  # its identity


def to_open(wanted: StoreChoice, launch: StoreChoice) -> tuple[list[StoreChoice], StoreChoice]:
    """What the window is to hold for `wanted`, and which of these it is to show.

    A listed installation brings all the others with it, and any other store comes alone.
    """
    if wanted.sample:
        return [wanted], wanted
    listed = _all(launch)
    if wanted.address is None:
        last = (each for each in listed if each.identity == LAST_USED.get())
        return listed, next(last, listed[0])
    if meant := saved.meant_by(wanted.address):
        for each in listed:
            if each.name == meant.name:
                return listed, each
    for index, each in enumerate(listed):
        if each.identity == wanted.identity:
            # As it was given, since it may bring a password.
            listed[index] = replace(wanted, name=each.name, address=each.address and wanted.address)
            return listed, listed[index]
    return [wanted], wanted


def note_use(choice: StoreChoice) -> None:
    if choice.is_listed and LAST_USED.get() != choice.identity:
        LAST_USED.set(choice.identity)


def remove(choice: StoreChoice) -> None:
    """It blocks while the keyring answers."""
    if choice.identity == addresses.identity(None):
        HOLDS_OWN_STORE.set(False)
    if choice.name and (installation := saved.named(choice.name)):
        saved.forget(installation)


def _all(launch: StoreChoice) -> list[StoreChoice]:
    def choice_of(each: SavedInstallation) -> StoreChoice:
        is_viewer = each.read_only or launch.read_only
        return StoreChoice(each.address, is_viewer, launch.offline, name=each.name)

    own = StoreChoice(None, launch.read_only, launch.offline)
    listed = [choice_of(each) for each in saved.all_saved()]
    is_saved = any(each.identity == own.identity for each in listed)
    return [own, *listed] if not listed or (HOLDS_OWN_STORE.get() and not is_saved) else listed
