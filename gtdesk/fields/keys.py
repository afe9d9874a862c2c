"""A client's keys for language models. The store describes them; the keyring holds them."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from urllib.parse import urlsplit

from sqlalchemy import Connection, delete, insert, select, update

from gtdesk.errors import DeskError
from gtdesk.fields.providers import ModelProvider, names_in, provider_named
from gtdesk.fields.settings import ALLOWED_PROVIDERS
from gtdesk.fields.value_types import is_web_address
from gtdesk.i18n import N_, _
from gtdesk.store.keyed import replace_row
from gtdesk.store.schema.language_models import key_set_up, model_key
from gtdesk.store.secrets import Secret


@dataclass(frozen=True, kw_only=True)
class ModelKey:
    """An empty `model` or `address` means the provider's."""

    id: int = 0
    client_id: int
    provider: ModelProvider
    model: str | None = None
    address: str | None = None
    reasons: bool = False
    priority: int = 1
    active: bool = True
    daily_limit: int | None = None
    is_set_up: bool = True  # false after an import, whose ids may mean other clients

    @property
    def title(self) -> str:
        return _(self.provider.title)

    @property
    def used_model(self) -> str:
        return self.model or self.provider.default_model

    @property
    def used_address(self) -> str:
        return self.address or self.provider.address

    @property
    def secret(self) -> Secret:
        """The keyring entry. Its name holds the host, so that a changed address gets no key."""
        name = f"model-key-{self.client_id}-{self.provider.name}"
        if self.address:
            name += f"-{urlsplit(self.address).hostname}"
        return Secret(name, N_("The language-model key"))

    def token(self, store_name: str) -> str | None:
        """The key itself, if the user has entered one."""
        return (self.secret.read(store_name) or "").strip() or None if self.is_set_up else None


@dataclass(frozen=True)
class UsableKey:
    """A key together with its secret."""

    key: ModelKey
    token: str = field(repr=False)


def listed(db: Connection, client_id: int | None = None) -> list[ModelKey]:
    """Of one client or of all, each client's in the order in which they are tried."""
    query = (
        select(model_key, key_set_up)
        .outerjoin(key_set_up)
        .order_by(model_key.c.client_id, model_key.c.priority, model_key.c.id)
    )
    if client_id is not None:
        query = query.where(model_key.c.client_id == client_id)
    return [
        ModelKey(
            id=row.id,
            client_id=row.client_id,
            provider=provider_named(row.provider),
            model=row.model,
            address=row.address,
            reasons=provider_named(row.provider).reasons if row.reasons is None else row.reasons,
            priority=row.priority,
            active=row.active,
            daily_limit=row.daily_limit,
            is_set_up=row.key_id is not None,
        )
        for row in db.execute(query)
    ]


def allowed_providers(db: Connection) -> list[str]:
    return names_in(ALLOWED_PROVIDERS.read(db))


def switched_on(db: Connection, client_id: int | None) -> list[ModelKey]:
    if client_id is None:
        return []
    allowed = allowed_providers(db)
    return [key for key in listed(db, client_id) if key.active and key.provider.name in allowed]


def usable(keys: Iterable[ModelKey], store_name: str) -> list[UsableKey]:
    """Call it outside a transaction: a keyring may wait for its owner to unlock it."""
    return [UsableKey(key, token) for key in keys if (token := key.token(store_name))]


def required(keys: list[ModelKey], store_name: str) -> list[UsableKey]:
    """Like `usable`, but says what is missing if there is none."""
    if found := usable(keys, store_name):
        return found
    raise none_usable(keys)


def forget(keys: Iterable[ModelKey], store_name: str) -> None:
    """Removes them from this computer's keyring. Call it outside a transaction too."""
    for key in keys:
        key.secret.forget(store_name)


def none_usable(keys: list[ModelKey]) -> DeskError:
    if variables := [key.secret.variable for key in keys if key.is_set_up]:
        return DeskError(
            _(
                "The client has no usable language-model key: enter one under Data > Language-model"
                " keys, or set {variables}."
            ).format(variables=", ".join(variables))
        )
    return DeskError(
        _(
            "The client has no usable language-model key: enter one under Data > Language-model"
            " keys."
        )
    )


def check(db: Connection, key: ModelKey) -> None:
    if any(
        each.provider == key.provider and each.id != key.id for each in listed(db, key.client_id)
    ):
        raise DeskError(
            _("This client already has a key for {provider}.").format(provider=key.title)
        )
    if not key.used_model:
        raise DeskError(_("Enter the name of the model."))
    if key.daily_limit is not None and key.daily_limit < 0:
        raise DeskError(_("A limit cannot be negative."))
    if not is_web_address(key.used_address) or any(sign in key.used_address for sign in "@?#"):
        raise DeskError(
            _("Enter an address such as {example}, without a password or parameters.").format(
                example="http://localhost:11434/v1"
            )
        )


def save(db: Connection, key: ModelKey) -> int:
    check(db, key)
    row = {
        "client_id": key.client_id,
        "provider": key.provider.name,
        "model": key.model,
        "priority": key.priority,
        "active": key.active,
        "daily_limit": key.daily_limit,
    }
    key_id = key.id
    if not db.execute(update(model_key).filter_by(id=key_id), row).rowcount:
        key_id = db.scalars(insert(model_key).returning(model_key.c.id), row).one()
    replace_row(db, key_set_up, {"key_id": key_id}, address=key.address, reasons=key.reasons)
    return key_id


def remove(db: Connection, key_id: int) -> None:
    db.execute(delete(model_key).filter_by(id=key_id))
