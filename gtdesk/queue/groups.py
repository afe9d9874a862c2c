"""The groups in which GT's manual describes the task types."""

from collections.abc import Iterable

from gtdesk.i18n import N_
from gtdesk.queue.codes import TaskId
from gtdesk.queue.task import TaskType

OTHER = N_("Other task types")
GROUPS = {
    N_("Price data and connectors"): (
        TaskId.UPDATE_PRICES,
        TaskId.LOAD_HISTORY,
        TaskId.LOAD_RATES,
        TaskId.LOAD_ECB_RATES,
        TaskId.WATCH_HISTORIES,
        TaskId.WATCH_QUOTES,
        TaskId.RESET_COUNTERS,
        TaskId.LOAD_FUNDAMENTALS,
    ),
    N_("Splits and dividends"): (
        TaskId.LOAD_DIVIDENDS,
        TaskId.LOAD_SPLITS,
        TaskId.REBUILD_POSITIONS,
        TaskId.AWAIT_ADJUSTMENT,
        TaskId.UPDATE_DIVIDENDS,
    ),
    N_("Holdings and daily total value"): (
        TaskId.CURRENCY_CHANGED,
        TaskId.ALL_CURRENCIES_CHANGED,
        TaskId.REBUILD_DEPOSITS,
        TaskId.REBUILD_HOLDINGS,
        TaskId.CHECK_HOLDINGS,
        TaskId.DAILY_TOTALS,
    ),
    N_("Trading calendar"): (TaskId.CALENDAR_BY_INDEX, TaskId.CALENDAR_BY_RULES),
    N_("Checks for the clients"): (TaskId.REVIEW_POSITIONS,),
    N_("User-defined fields and language model"): (TaskId.FILL_FIELDS, TaskId.PROPOSE_VALUES),
    N_("Alerts, standing orders and demo accounts"): (
        TaskId.REFRESH_DEMO_ACCOUNTS,
        TaskId.EVALUATE_ALERTS,
        TaskId.EXECUTE_ORDERS,
    ),
    N_("GTNet"): (
        TaskId.CHECK_STATUS,
        TaskId.AGGREGATE_LOG,
        TaskId.SYNC,
        TaskId.BROADCAST_SETTINGS,
        TaskId.DELIVER_ANNOUNCEMENTS,
        TaskId.DELIVER_ADMIN_MESSAGES,
        TaskId.IMPORT_GTNET_SECURITIES,
    ),
    N_("Users and messages"): (
        TaskId.DELETE_UNCONFIRMED_REGISTRATIONS,
        TaskId.DELETE_EXPIRED_ACCESS_TOKENS,
        TaskId.DELETE_ABANDONED_ROLE_MESSAGES,
    ),
}


def by_group(types: Iterable[TaskType]) -> dict[str, list[TaskType]]:
    """By the group's untranslated title. A group without any of these types is left out."""
    groups: dict[str, list[TaskType]] = {title: [] for title in (*GROUPS, OTHER)}
    for type_ in types:
        title = next((title for title, ids in GROUPS.items() if type_.id in ids), OTHER)
        groups[title].append(type_)
    return {title: members for title, members in groups.items() if members}
