"""Where a provider's calls go, and with which key.

A provider's own key goes only to its own address, or to the one in its own variable. Any other address gets a key only
if this command names the variable that holds it. Credentials are taken out of an address before anything else sees
it, and out of any text that comes back with an error.
"""

import os
import re
from base64 import b64encode
from collections.abc import Iterable
from dataclasses import dataclass, field
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from evalkit.errors import InputError


class Provider(NamedTuple):
    keys: tuple[str, ...]
    """The variables that may hold its key. The first that is set wins."""
    address_variable: str
    address: str | None
    """None for a server of the user's own, which may do without a key."""
    sdk: str = "openai"
    """The package that speaks to it. Its client is in the module of that name."""


PROVIDERS = {
    "anthropic": Provider(
        ("ANTHROPIC_API_KEY", "ANTHROPIC_AUTH_TOKEN"), "ANTHROPIC_BASE_URL", "https://api.anthropic.com", "anthropic"
    ),
    "openai": Provider(("OPENAI_API_KEY",), "OPENAI_BASE_URL", "https://api.openai.com/v1"),
    "deepseek": Provider(("DEEPSEEK_API_KEY",), "DEEPSEEK_BASE_URL", "https://api.deepseek.com"),
    "vllm": Provider(("VLLM_API_KEY",), "VLLM_BASE_URL", None),
}
HIDDEN = "[hidden]"
NO_KEY = "EMPTY"
"""Sent where there is no key. Given none at all, an SDK would look for its provider's own."""
API_VERSION = re.compile(r"api-version=[\w.-]+")
"""The only query that an address may have. Azure needs it."""


@dataclass(frozen=True)
class Endpoint:
    address: str
    key_variable: str | None
    """None if no key may go to this address."""
    key: str = field(repr=False)
    login: str = field(repr=False)
    """The `user:password` that the address held, if any."""
    is_own: bool
    """It is the provider's own, so it may also get the headers that an SDK takes from the environment."""

    @property
    def base(self) -> str:
        return self.address.partition("?")[0]

    @property
    def query(self) -> dict[str, str]:
        name, _, value = self.address.partition("?")[2].partition("=")
        return {name: value} if name else {}

    @property
    def headers(self) -> dict[str, str]:
        azures = {"api-key": self.key} if self.query and self.key else {}
        return azures | ({"Authorization": f"Basic {self._encoded_login}"} if self.login else {})

    @property
    def _encoded_login(self) -> str:
        return b64encode(self.login.encode()).decode()

    def scrub(self, text: str) -> str:
        return scrub(text, [self.key, self._encoded_login, *self.login.split(":", 1)])


def find_endpoint(name: str, base_url: str | None, key_variable: str | None, *, is_typed: bool) -> Endpoint:
    """Return a provider's address and key, or raise InputError if either is missing or malformed.

    Args:
        name: The provider.
        base_url: The model's own address, if it has one.
        key_variable: The variable that this command names for the key, if it names one.
        is_typed: Whether `base_url` was given in this command, and not read from a run folder.
    """
    provider = PROVIDERS[name]
    address, login = split_address(name, base_url)
    is_own = _is_own_address(name, address)
    variable = key_variable
    if variable is None and (is_own or (provider.address is None and is_typed)):
        variable = next(filter(_read_variable, provider.keys), provider.keys[0])
    key = _read_variable(variable) if variable else ""
    if variable and not key and (provider.address or key_variable):
        # What is not in capitals may be the key itself, given in place of its variable.
        raise InputError(f"{name} needs a key: set {variable if variable.isupper() else 'its key_variable'}.")
    if not re.fullmatch("[!-~]*", key):
        raise InputError(f"{variable} holds a space or a character that no key has. Set it again.")
    return Endpoint(address, variable, key, login, is_own)


def _is_own_address(name: str, address: str) -> bool:
    """A gateway may serve many owners from one host, so an address in a variable must match in full."""
    provider = PROVIDERS[name]
    if provider.address and origin(address) == origin(provider.address):
        return True
    return bool(_read_variable(provider.address_variable)) and address == split_address(name, None)[0]


def split_address(name: str, base_url: str | None) -> tuple[str, str]:
    """Return the address to call, and the login that it held.

    No message repeats an address that cannot be taken apart.
    """
    provider = PROVIDERS[name]
    url = base_url or _read_variable(provider.address_variable) or provider.address
    if url is None:
        raise InputError(f"{name} needs an address: write {name}:MODEL@URL, or set {provider.address_variable}.")
    what = f"the address of the {name} model" if base_url else provider.address_variable
    try:
        parts = urlsplit(url)
        if parts.scheme not in ("http", "https") or not parts.hostname or parts.port == 0 or "@" in parts.path:
            raise ValueError
    except ValueError:
        raise InputError(f"{what} is not a URL such as http://localhost:8000/v1.") from None
    if parts.fragment or (parts.query and not API_VERSION.fullmatch(parts.query)):
        raise InputError(f"{what} may hold no # or ?, but ?api-version=. A key belongs in {provider.keys[0]}.")
    path = parts.path.rstrip("/").removesuffix("/chat/completions")
    address = parts._replace(netloc=parts.netloc.rpartition("@")[2], path=path).geturl()
    for other, theirs in PROVIDERS.items():
        if other != name and theirs.address and _host_and_port(theirs.address) == _host_and_port(address):
            raise InputError(f"{what} is {other}'s, which takes other settings and keys. Write {other}:MODEL.")
    login = f"{unquote(parts.username or '')}:{unquote(parts.password or '')}" if "@" in parts.netloc else ""
    return address, login


def origin(url: str) -> tuple[str, str | None, int | None]:
    """Return the scheme, host and port of a URL. The port is None if it is a standard one."""
    return urlsplit(url).scheme, *_host_and_port(url)


def _host_and_port(url: str) -> tuple[str | None, int | None]:
    parts = urlsplit(url)
    return parts.hostname, None if parts.port in (80, 443) else parts.port


def scrub(text: str, secrets: Iterable[str] = ()) -> str:
    """Return the text with its secrets hidden.

    Those are `secrets`, any provider's key, the part of a key that some servers quote, and a URL's credentials.
    """
    keys = [_read_variable(variable) for provider in PROVIDERS.values() for variable in provider.keys]
    for secret in sorted(filter(None, {*secrets, *keys}), key=len, reverse=True):
        # A placeholder such as "x" is hidden only as a word of its own.
        text = re.sub(re.escape(secret) if len(secret) > 7 else rf"(?<!\w){re.escape(secret)}(?!\w)", HIDDEN, text)
    text = re.sub(r"\bsk-[\w*-]{4,}|[\w-]*\*{4,}[\w-]+", HIDDEN, text)
    return re.sub(r"(://)(?:\S*@)?([^\s?]*)(?:\?[^\s'\"]*)?", r"\1\2", text)


def _read_variable(variable: str) -> str:
    return os.environ.get(variable, "").strip()
