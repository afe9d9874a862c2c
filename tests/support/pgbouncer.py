"""A throw-away PgBouncer in session mode, on loopback."""

import subprocess
import time
from contextlib import contextmanager

from tests.support.servers import free_port, is_free, is_root, program


@contextmanager
def pgbouncer(postgres, address):
    """`address` as it is reached through the pooler, which has its default settings."""
    port, users = free_port(), postgres.folder / "users.txt"
    users.write_text('"desk" ""\n')
    (settings := postgres.folder / "pgbouncer.ini").write_text(
        f"[databases]\n* = host=127.0.0.1 port={postgres.port}\n"
        f"[pgbouncer]\nlisten_addr = 127.0.0.1\nlisten_port = {port}\nunix_socket_dir =\n"
        f"pool_mode = session\nauth_type = trust\nauth_file = {users}\n"
    )
    call = [program("pgbouncer", "/usr/sbin", package="pgbouncer"), "--quiet", settings]
    with subprocess.Popen(call, user="nobody" if is_root() else None) as pooler:
        try:
            while is_free(port):
                assert pooler.poll() is None
                time.sleep(0.02)
            yield address.replace(f":{postgres.port}/", f":{port}/")
        finally:
            pooler.kill()
