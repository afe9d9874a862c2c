"""Task 52 in a worker that is killed at the worst moment."""

import os
import signal
from itertools import count

from gtdesk.ledger.bookkeeper import Bookkeeper
from gtdesk.queue import task_type
from gtdesk.tasks import clients


@task_type(101, title="Killed before its second commit", description="")
def killed_orders(run):
    batches, settle = count(1), Bookkeeper.settle

    def settle_and_die(books):
        settled = settle(books)
        if next(batches) == 2:
            os.kill(os.getpid(), getattr(signal, "SIGKILL", signal.SIGTERM))
        return settled

    Bookkeeper.settle = settle_and_die
    return clients.EXECUTE_ORDERS.work(run)
