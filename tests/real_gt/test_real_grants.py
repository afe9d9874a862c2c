import secrets

from sqlalchemy import make_url

from gtdesk import addresses
from gtdesk.attached import grant_script
from gtdesk.desk.connection_test import inspect_store
from tests.support.running import gtdesk


def test_the_wizards_script_gives_all_that_is_checked(real_gt, sshd, ssh_folder, capsys):
    user, password = f"desk_{secrets.token_hex(4)}", secrets.token_urlsafe()
    url = make_url(real_gt.root).set(username=user, password=password)
    real_gt.callback(real_gt.sql, f"DROP USER IF EXISTS {user}@localhost")
    script = grant_script.script(url.database, user, password, host="localhost", manages_tasks=True)
    real_gt.run_script(script)
    address = addresses.through_ssh(url.render_as_string(hide_password=False), sshd.target)

    found = inspect_store(address)

    assert (found.can_write, found.unreadable) == (True, ())
    assert gtdesk(address, "status") != 3
    assert "GRANT" not in capsys.readouterr().out
    assert gtdesk(address, "gtnet", "peers") == 0
