"""A real OpenSSH server on loopback that only forwards, and a home with a key for it."""

import getpass
import shutil
import subprocess
import tempfile
import time
from pathlib import Path

from tests.support.servers import free_port, is_free, is_root, program


class Sshd:
    def __enter__(self):
        self._program = program("sshd", "/usr/sbin", package="openssh-server")
        self.folder = Path(tempfile.mkdtemp(prefix="gtdesk-sshd-"))
        self.port, self.user = free_port(), getpass.getuser()
        self.target = f"{self.user}@127.0.0.1:{self.port}"
        self.host_key, self.key = (new_key(self.folder / name) for name in ("host", "user"))
        self.log = self.folder / "log"
        if is_root():
            Path("/run/sshd").mkdir(exist_ok=True)  # only its service would create that
        options = {
            "ListenAddress": f"127.0.0.1:{self.port}",
            "HostKey": self.host_key,
            "AuthorizedKeysFile": f"{self.key}.pub",
            "PidFile": "none",
            "StrictModes": "no",
            "PasswordAuthentication": "no",
            "KbdInteractiveAuthentication": "no",
            "PermitOpen": "127.0.0.1:*",
            "ForceCommand": "false",
        }
        config = self.folder / "config"
        config.write_text("".join(f"{name} {value}\n" for name, value in options.items()))
        self._process = subprocess.Popen([self._program, "-D", "-f", config, "-E", self.log])
        deadline = time.monotonic() + 30
        while not (self.log.exists() and "listening" in self.log.read_text()):
            if self._process.poll() is not None or time.monotonic() > deadline:
                log = self.log.read_text()
                self.__exit__()
                raise RuntimeError(log)
            time.sleep(0.02)
        assert not is_free(self.port)
        return self

    def __exit__(self, *error):
        self._process.kill()
        self._process.wait()
        shutil.rmtree(self.folder)

    def known_host(self, port=None):
        """Its line in a file of known hosts."""
        return f"[127.0.0.1]:{port or self.port} {Path(f'{self.host_key}.pub').read_text()}"

    def furnish(self, home):
        """Give `home` the user's key, and the knowledge of this host. Returns its `.ssh`."""
        folder = home / ".ssh"
        folder.mkdir(parents=True)
        shutil.copy(self.key, folder / "id_ed25519")
        (folder / "known_hosts").write_text(self.known_host())
        return folder

    def logins(self):
        return self.log.read_text().count("Accepted publickey")


def new_key(path):
    keygen("-t", "ed25519", "-N", "", "-f", path)
    return path


def keygen(*arguments):
    command = [program("ssh-keygen", package="openssh-client"), "-q", *arguments]
    return subprocess.run(command, check=True, capture_output=True, text=True).stdout
