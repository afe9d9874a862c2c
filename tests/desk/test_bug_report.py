from pathlib import Path

from gtdesk.desk.bug_report import bug_report
from tests.support.history import failed


def test_a_bug_report_does_not_name_the_users_home(local_desk):
    task_id = failed(local_desk, 102, cause=f"{Path.home()}/prices.csv is missing")

    assert "Result: ~/prices.csv is missing" in bug_report(local_desk, task_id)
