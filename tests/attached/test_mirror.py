import threading
from contextlib import closing

import pytest

from gtdesk.attached.mirror import LoggedOut, Mirror


def test_a_read_after_a_login_waits_for_the_poll_that_another_thread_has_begun():
    logged_in, polling, answered = (threading.Event() for _ in range(3))

    def poll(_names):
        if not logged_in.is_set():
            raise LoggedOut("Log in again.")
        polling.set()
        answered.wait()
        return False

    mirror = Mirror("gt.example", poll)
    with closing(mirror.store):
        with pytest.raises(LoggedOut):
            mirror.follow()
        with mirror.outdated_afterwards():
            logged_in.set()
        threading.Thread(target=mirror.follow).start()
        polling.wait()
        threading.Timer(0.2, answered.set).start()

        mirror.follow()

        assert answered.is_set()
