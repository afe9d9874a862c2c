"""What a running GT wrote and answered. It is not part of the project, and may be absent."""

import pytest

from tests.support.calendars import SHARED

RECORDED = SHARED.parent / "real-gt"

needs_recordings = pytest.mark.skipif(not RECORDED.is_dir(), reason="needs ../shared/data/real-gt")
