"""Telling `s3://bucket` from a folder, which `Path` would quietly make of it."""

import re
from pathlib import Path

from pm_ingest.errors import UsageError

NOT_A_FOLDER = "is an address, and a local or mounted folder is needed here"

_SCHEME = r"[A-Za-z][A-Za-z0-9+.-]+:[/\\]+"  # one letter before the colon is a Windows drive
_VERSION = re.compile(r"@v?\d+$")


def is_address(place: str | Path) -> bool:
    return bool(re.match(_SCHEME, str(place)))


def without_addresses(text: str) -> str:
    """Cut a text at its first address, since any part of one may be a password or a token."""
    return re.sub(f"(?s)({_SCHEME}).+", r"\1...", text)


def local_path(place: str | Path) -> Path:
    if is_address(place):
        raise UsageError(f"{without_addresses(str(place))} {NOT_A_FOLDER}")
    return Path(place)


def storage_place(place: str | Path) -> str:
    """A folder, or an address in the form `s3://bucket/name`, which is safe to print."""
    if not is_address(place):
        return str(place)
    scheme, _, rest = str(place).partition(":")
    if scheme.lower() == "file":
        from urllib.request import url2pathname

        return url2pathname(rest)
    if scheme.lower() != "s3":
        raise UsageError(
            f"{scheme}://... is not a place for datasets; give s3://BUCKET/NAME or a folder. "
            "The address of a store other than Amazon's goes in AWS_ENDPOINT_URL"
        )
    bucket, *folders = re.split(r"[/\\]+", _VERSION.sub("", rest).strip("/\\"))
    if not re.fullmatch(r"[\w.-]+", bucket) or re.search("[@?*]", "".join(folders)):
        raise UsageError(
            "give the address as s3://BUCKET/NAME, with no key, password, port or query. Those go "
            "in AWS_ACCESS_KEY_ID, AWS_SECRET_ACCESS_KEY and AWS_ENDPOINT_URL, or in ~/.aws"
        )
    return "s3://" + "/".join([bucket, *folders]) + "".join(_VERSION.findall(rest))
