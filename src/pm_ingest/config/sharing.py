"""Settings of where versions are sent, and who is told of runs."""

import logging
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, Any

from pydantic import SecretStr, WithJsonSchema, field_validator

from pm_ingest.config.addresses import storage_place
from pm_ingest.config.options import RUN, Settings, option
from pm_ingest.errors import UsageError

Secrets = Annotated[tuple[SecretStr, ...], WithJsonSchema({"type": ["string", "array"]})]


class SharingSettings(Settings):
    """What follows a run. None of it enters a manifest, and no message repeats an address."""

    push: Annotated[str | None, RUN] = option(
        None, "URL", "Send each new version to s3://BUCKET/NAME, or to a folder", exclude=True
    )
    notify: Annotated[Secrets, RUN] = option(
        (), "ADDRESS", "Tell this Apprise address when trouble begins and ends", exclude=True
    )
    notify_versions: Annotated[bool, RUN] = option(
        False, None, "Also tell it of each new version", exclude=True
    )

    @field_validator("push", mode="before")
    @classmethod
    def _check_push(cls, place: Any) -> Any:
        try:
            return storage_place(place) or None if isinstance(place, str | Path) else place
        except UsageError as error:
            raise ValueError(str(error)) from None

    @field_validator("notify", mode="before")
    @classmethod
    def _list_addresses(cls, value: Any) -> Any:
        return [value] if value and isinstance(value, str | SecretStr) else value or ()

    @field_validator("notify")
    @classmethod
    def _check_addresses(cls, addresses: Secrets) -> Secrets:
        for number, address in enumerate(addresses, start=1):
            from apprise import Apprise

            with logs_silenced():
                if not Apprise().add(address.get_secret_value()):
                    raise ValueError(
                        f"address {number} is not one that Apprise knows, such as "
                        "mailtos://USER:PASSWORD@example.org"
                    )
        return addresses


@contextmanager
def logs_silenced() -> Iterator[None]:
    """Apprise, and the libraries that it sends with, log parts of the address."""
    before = logging.root.manager.disable
    logging.disable()
    try:
        yield
    finally:
        logging.disable(before)
