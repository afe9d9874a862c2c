"""The latest round of each installation, for Prometheus. It holds no client's name or amount."""

from collections import Counter
from collections.abc import Iterator, Sequence
from itertools import product
from urllib.parse import urlsplit
from wsgiref.simple_server import WSGIServer

from prometheus_client import CollectorRegistry, start_http_server
from prometheus_client.core import GaugeMetricFamily
from prometheus_client.registry import Collector

from gtdesk.desk.watch.rounds import WatchedInstallation
from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.problems.problem import Severity
from gtdesk.queue import Queue


def serve(place: str, watched: Sequence[WatchedInstallation]) -> WSGIServer:
    """`place` is HOST:PORT, or a port on loopback."""
    registry = CollectorRegistry()
    registry.register(_RoundCollector(watched))
    try:
        parts = urlsplit(f"//{place if ':' in place else ':' + place}")
        if parts.port is None:
            raise ValueError(place)
        return start_http_server(parts.port, parts.hostname or "127.0.0.1", registry)[0]
    except ValueError:
        raise DeskError(_("--metrics needs a port, or HOST:PORT.")) from None
    except OSError as error:
        problem = _("The metrics cannot be served at {place}: {cause}.")
        raise DeskError(problem.format(place=place, cause=error.strerror)) from None


class _RoundCollector(Collector):
    def __init__(self, watched: Sequence[WatchedInstallation]) -> None:
        self._watched = watched

    def collect(self) -> Iterator[GaugeMetricFamily]:
        problems = _gauge("problems", "Problems that are not acknowledged", "kind", "severity")
        verdict = _gauge("verdict", "0 well, 1 warning, 2 critical, 3 nothing could be checked")
        tasks = _gauge("tasks", "Running and waiting tasks, and open failures", "queue", "state")
        ended = _gauge("last_round_timestamp_seconds", "When the last round ended")
        for each in self._watched:
            if (latest := each.latest) is None:
                continue
            report = latest.report
            counts = Counter((found.kind, found.severity) for found in report.open_problems)
            # What was not checked gets no zero.
            for kind, severity in sorted({*product(report.judged_kinds, Severity), *counts}):
                problems.add_metric(
                    [each.name, kind, severity.name.lower()], counts[kind, severity]
                )
            verdict.add_metric([each.name], int(report.verdict))
            ended.add_metric([each.name], latest.ended_at.timestamp())
            for queue, state in product(Queue, ("running", "waiting", "failed")):
                if latest.queue is not None:
                    count = getattr(latest.queue, state)[queue]
                    tasks.add_metric([each.name, queue.name.lower(), state], count)
        yield from (problems, verdict, tasks, ended)


def _gauge(name: str, meaning: str, *labels: str) -> GaugeMetricFamily:
    return GaugeMetricFamily(f"gtdesk_{name}", meaning, labels=["installation", *labels])
