import gc

import pytest

from gtdesk.gui.app.session import qt_loop
from tests.support.gui_thread import Watch
from tests.support.window import application


def pytest_asyncio_loop_factories(config, item):
    """Without Qt's loop under asyncio, no timer would fire in an async test."""
    return {"qt": lambda: qt_loop(application())}


@pytest.fixture(scope="session")
def qapp():
    return application()


@pytest.fixture(autouse=True)
def garbage_collected_on_the_gui_thread(qapp):
    """As in the product, but leaving the collector on for the tests that run no Qt loop."""
    gc.disable()
    yield
    gc.collect()
    gc.freeze()  # what is left was loaded for good
    gc.enable()


@pytest.fixture(autouse=True)
def gui_thread():
    """No test passes in which the window waits for a database or the network."""
    with Watch() as watch:
        yield watch
    assert not watch.offences, f"On the GUI thread:\n{watch.offences[0]}"
