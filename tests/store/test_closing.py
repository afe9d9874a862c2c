import pytest

from gtdesk.store.base import driver_of


@pytest.mark.parametrize("address", ["postgres"], indirect=True)
def test_a_read_that_outlasts_the_store_leaves_no_connection_open(desk):
    with desk.store.read() as db:
        outlasting = driver_of(db)
        desk.close()
        assert not outlasting.closed
    with desk.store.read() as db:
        late = driver_of(db)

    assert (outlasting.closed, late.closed) == (True, True)
