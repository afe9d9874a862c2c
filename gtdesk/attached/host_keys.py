"""What becomes of an SSH server's key that is not among the user's known hosts."""

from pathlib import Path

from gtdesk.errors import DeskError
from gtdesk.i18n import _
from gtdesk.store.connecting import Step, StepFailed


class UnknownHostKey(StepFailed):
    """The connection can be tried again after `trust`, which takes a person's yes."""

    question: str
    _entry: str
    _file: Path

    @classmethod
    def of(cls, host: str, fingerprint: str, public_key: str, file: Path) -> "UnknownHostKey":
        """`host` is spelled as in `file`, the user's known hosts."""
        sentence = _(
            "The host key of {host}, {fingerprint}, is not known yet; confirm it in a terminal,"
            " or by editing this installation in the window."
        )
        error = cls(sentence.format(host=host, fingerprint=fingerprint), Step.HOST_KEY)
        error.question = _(
            "{host} is not known yet. Its host key is\n{fingerprint}\nTrust it only if the"
            " server’s administrator names the same one."
        ).format(host=host, fingerprint=fingerprint)
        error._entry, error._file = f"{host} {public_key}", file
        return error

    def trust(self) -> None:
        try:
            self._file.parent.mkdir(mode=0o700, exist_ok=True)
            with self._file.open("a+b") as file:
                file.seek(0)
                is_in_a_line = file.read()[-1:] not in (b"", b"\n")
                file.write(b"\n" * is_in_a_line + self._entry.encode() + b"\n")
        except OSError as error:
            raise DeskError(
                _("The host key cannot be added to {file}: {cause}.").format(
                    file=self._file, cause=error.strerror
                )
            ) from None


def changed(host: str, fingerprint: str, file: Path) -> StepFailed:
    sentence = _(
        "The host key of {host} has changed to {fingerprint}, so someone may be posing as that"
        " server; only if its administrator confirms the change, remove the old key from {file}."
    )
    return StepFailed(sentence.format(host=host, fingerprint=fingerprint, file=file), Step.HOST_KEY)
