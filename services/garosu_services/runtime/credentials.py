"""Secrets that nobody chose, and who may do what with them."""

import hmac
import secrets
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from filelock import FileLock

from garosu.atomic import replacing
from garosu.captures.files import reading
from garosu.errors import AccessError, InputError

SecretName = Literal["token", "nats_password", "producer_password", "redis_password"]


def write_private(path: Path, text: str) -> None:
    path.parent.mkdir(0o700, parents=True, exist_ok=True)
    with replacing(path) as file:
        Path(file.name).chmod(0o600)
        file.write(text.encode())


def secret_in(folder: Path, name: SecretName) -> str:
    path = folder / name
    with reading(path):
        if not path.exists():
            folder.mkdir(0o700, parents=True, exist_ok=True)
            with FileLock(folder / ".lock"):
                if not path.exists():
                    write_private(path, secrets.token_hex(24))
        if not (secret := path.read_text().strip()):
            raise InputError(path, "is empty; delete it to have a secret made")
        return secret


@dataclass(frozen=True, slots=True)
class Access:
    token: str = field(repr=False)
    recognize_token: str | None = field(default=None, repr=False)
    """Without one, anyone who can connect may recognise."""

    def check(self, authorization: str | None, only_recognises: bool = False) -> None:
        """`authorization` is the header: `Bearer TOKEN`."""
        if only_recognises and not self.recognize_token:
            return
        scheme, _, given = (authorization or "").partition(" ")
        accepted = [self.token, self.recognize_token] if only_recognises else [self.token]
        offered = given.strip().encode(errors="replace") if scheme.lower() == "bearer" else b""
        if not any(token and hmac.compare_digest(offered, token.encode()) for token in accepted):
            cause = "the token is wrong" if given else "this needs a token"
            raise AccessError(f"{cause}; set GAROSU_TOKEN to the server's, or send `Authorization: Bearer`")
