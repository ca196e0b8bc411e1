"""TLS and SASL for `hiniku stream`. A plugin uses its app's own credentials."""

import asyncio
import inspect
import ssl
import sys
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path
from pkgutil import resolve_name
from typing import Any

from aiokafka.abc import AbstractTokenProvider
from faust.auth import Credentials, OAuthCredentials, SASLCredentials, SSLCredentials

from hiniku.errors import HinikuError
from hiniku.secrets import read_secret

PASSWORD_VARIABLE = "HINIKU_SASL_PASSWORD"
KEY_PASSWORD_VARIABLE = "HINIKU_TLS_KEY_PASSWORD"
_PASSWORD_MECHANISMS = ("PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512")


class _Tokens(AbstractTokenProvider):  # type: ignore[misc]
    def __init__(self, callback: Callable[[], Any]) -> None:
        self._callback = callback

    async def token(self) -> str:
        token = await asyncio.to_thread(self._callback)
        token = await token if inspect.isawaitable(token) else token
        return str(token[0] if isinstance(token, tuple) else token)  # some add the expiry


@dataclass(frozen=True)
class Security:
    tls: bool | None = None
    """None: on if any other setting here is given."""
    ca: Path | None = None
    certificate: Path | None = None
    key: Path | None = None
    mechanism: str | None = None
    username: str | None = None
    token_callback: str | None = None

    def credentials(self) -> Credentials | None:
        context = self._context()
        mechanism = (self.mechanism or "").upper()
        if mechanism == "OAUTHBEARER":
            return OAuthCredentials(oauth_cb=_Tokens(self._callback()), ssl_context=context)
        if mechanism in _PASSWORD_MECHANISMS:
            password = read_secret(PASSWORD_VARIABLE)
            if not (self.username and password):
                raise HinikuError(
                    f"SASL {mechanism} needs --sasl-username, and a password in "
                    f"{PASSWORD_VARIABLE} or in the file that {PASSWORD_VARIABLE}_FILE names"
                )
            return SASLCredentials(
                username=self.username, password=password, ssl_context=context, mechanism=mechanism
            )
        if mechanism or self.username or self.token_callback:
            raise HinikuError(
                f"--sasl-mechanism is {self.mechanism or 'not given'}: "
                f"give {', '.join(_PASSWORD_MECHANISMS)} or OAUTHBEARER"
            )
        return SSLCredentials(context) if context else None

    def _context(self) -> ssl.SSLContext | None:
        files = [file for file in (self.ca, self.certificate, self.key) if file]
        if self.tls is False and files:
            raise HinikuError(f"--no-tls leaves {files[0]} unused: drop one of them")
        if self.key and not self.certificate:
            raise HinikuError("--tls-key needs its certificate: give --tls-cert too")
        if self.tls is False or not (self.tls or files or self.mechanism):
            return None
        try:
            context = ssl.create_default_context(cafile=self.ca)
            if self.certificate:
                password = read_secret(KEY_PASSWORD_VARIABLE) or ""  # None would prompt
                context.load_cert_chain(self.certificate, self.key, password)
        except OSError as error:
            raise HinikuError(
                f"cannot load {', '.join(map(str, files))} ({error}): give PEM files, "
                f"with an encrypted key's password in {KEY_PASSWORD_VARIABLE}"
            ) from error
        return context

    def _callback(self) -> Callable[[], Any]:
        advice = "give --sasl-token-callback MODULE:FUNCTION, a function that returns a token"
        if not self.token_callback:
            raise HinikuError(f"OAUTHBEARER needs tokens: {advice}")
        sys.path.append(str(Path.cwd()))
        try:
            callback: Callable[[], Any] = resolve_name(self.token_callback)
        except (ImportError, AttributeError, ValueError) as error:
            raise HinikuError(f"cannot load {self.token_callback} ({error}): {advice}") from error
        return callback
