"""Asks a desk for its problems."""

from gtdesk.desk.inspector import Inspector


def report_of(desk, **options):
    return Inspector(desk, checks_holdings=True).report(**options)


def found(desk, kind):
    return [each for each in report_of(desk).problems if each.kind == kind]


def kinds(desk):
    """Of the open problems, the worst first."""
    return [each.kind for each in report_of(desk).open_problems]
