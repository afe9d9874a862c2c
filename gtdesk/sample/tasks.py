"""The sample's task types: the real ones, with stand-ins in the place of the network.

So they need none, and run although the sample's desk is offline.
"""

import os
from dataclasses import replace
from functools import partial

from gtdesk.i18n import _
from gtdesk.queue import Run, TaskType
from gtdesk.queue.catalogue import TASK_SOURCES, Catalogue
from gtdesk.queue.task import Work


def _with_stand_ins(work: Work, run: Run) -> str:
    from gtdesk import web
    from gtdesk.sample.stand_ins import DIVIDENDS_HOST, StandIns

    web.use_stand_in(StandIns(run))
    os.environ["GTDESK_DIVVYDIARY_ADDRESS"] = f"https://{DIVIDENDS_HOST}"
    run.log(_("Sample: stand-ins answer this task’s requests. Nothing leaves this computer."))
    return work(run)


def _adapted(type_: TaskType) -> TaskType:
    if type_.work is None or not type_.needs_network:
        return type_
    return replace(type_, work=partial(_with_stand_ins, type_.work), needs_network=False)


TYPES = tuple(map(_adapted, Catalogue(*TASK_SOURCES)))
