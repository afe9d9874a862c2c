"""A receiver of notices and heartbeats on loopback."""

import json
from contextlib import contextmanager

from tests.support.web import Reply, web_server


class Receiver:
    def __init__(self):
        self.notices, self.beats, self.is_down, self.address = [], 0, False, ""

    @property
    def apprise(self):
        return self.address.replace("http://", "json://")

    def answer(self, request):
        if self.is_down:
            return Reply(status=503)
        if request.path == "/beat":
            self.beats += 1
        else:
            self.notices.append(json.loads(request.body))
        return Reply()


@contextmanager
def receiver():
    hook = Receiver()
    with web_server(hook.answer) as hook.address:
        yield hook
