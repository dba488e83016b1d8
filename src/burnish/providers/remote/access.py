"""What it takes to be let in: a key, headers, a proxy, and the certificates to trust."""

import os
import ssl
from typing import NamedTuple
from urllib.parse import urlsplit
from urllib.request import getproxies, proxy_bypass

from burnish.core.errors import InputError
from burnish.providers.backend import Fatal
from burnish.providers.remote.catalog import Provider
from burnish.providers.remote.routes import Route, is_loopback
from burnish.task.model_spec import HEADER_VARIABLE, ModelSpec

_BUNDLE_ENVS = ("SSL_CERT_FILE", "REQUESTS_CA_BUNDLE", "CURL_CA_BUNDLE")
_SHORTEST_SECRET = 16  # a shorter key, such as EMPTY, may be a word that the model means


class Access(NamedTuple):
    key: str | None = None
    headers: tuple[tuple[str, str], ...] = ()
    secrets: tuple[str, ...] = ()  # every value that came from the environment

    def conceal(self, text: str) -> str:
        """A reply without the secrets, since some gateways put their errors in one."""
        for secret in self.secrets:
            if len(secret) >= _SHORTEST_SECRET:
                text = text.replace(secret, "[key]")
        return text


def read_access(spec: ModelSpec, route: Route) -> Access:
    """Read the model's key and headers from the environment. A provider's own go only to that provider."""
    headers = environment_headers(route.provider) if route.official else {}
    secrets = [value.rpartition(" ")[2] for value in headers.values()]  # without a word such as Bearer
    key = None
    if route.key_env:
        key = _read_variable(route.key_env, f"{spec.model} needs a key")
        secrets.append(key)
    for name, template in spec.headers.items():
        values = {
            variable: _read_variable(variable, f"The header {name} needs a value")
            for variable in HEADER_VARIABLE.findall(template)
        }
        secrets += values.values()
        headers[name] = _filled(template, values)
    for name, value in headers.items():
        if not (value.isascii() and value.isprintable()):
            raise InputError(f"The header {name} holds a character that HTTP does not allow. Remove it.")
    return Access(key, tuple(headers.items()), tuple(filter(None, secrets)))


def environment_headers(provider: Provider) -> dict[str, str]:
    """The headers that the provider's SDK takes from the environment."""
    headers = {}
    for name, variable in provider.header_envs.items():
        if value := os.environ.get(variable, "").strip():
            headers[name] = value
    if provider.headers_env:
        for line in os.environ.get(provider.headers_env, "").splitlines():
            name, colon, value = line.partition(":")
            if colon:
                headers[name.strip()] = value.strip()
    return headers


def tls_context() -> ssl.SSLContext:
    """Trusts the certificates that the environment names, or else the system's."""
    for variable in _BUNDLE_ENVS:
        if bundle := os.environ.get(variable):
            try:
                return ssl.create_default_context(cafile=bundle, capath=os.environ.get("SSL_CERT_DIR"))
            except OSError:
                raise InputError(f"{variable} names no file of certificates. Check {bundle}.") from None
    import truststore

    return truststore.SSLContext(ssl.PROTOCOL_TLS_CLIENT)


def find_proxy(url: str) -> str | None:
    """The proxy that the environment names for this address. Loopback calls never go through one."""
    parts = urlsplit(url)
    if is_loopback(url) or proxy_bypass(parts.netloc):
        return None
    proxies = getproxies()
    if not (proxy := proxies.get(parts.scheme) or proxies.get("all")):
        return None
    if "://" not in proxy:
        return f"http://{proxy}"
    if not proxy.lower().startswith(("http://", "https://")):
        raise InputError(
            f"Only HTTP proxies are supported. Set {parts.scheme.upper()}_PROXY to one, or set NO_PROXY."
        )
    return proxy


def certificate_error(url: str, error: BaseException) -> Fatal | None:
    """The error to show, if a certificate was the cause of this one."""
    for cause in causes(error):
        if isinstance(cause, ssl.SSLCertVerificationError):
            why = getattr(cause, "verify_message", None) or "it could not be verified"
            fatal = Fatal(
                f"The certificate of {url} is not trusted ({why.rstrip('.')}). "
                "If your company signs its own, set SSL_CERT_FILE to the file of its authority."
            )
            fatal.sent = False
            return fatal
    return None


def causes(error: BaseException) -> list[BaseException]:
    """The error, and those that led to it."""
    chain = [error]
    while (earlier := chain[-1].__cause__ or chain[-1].__context__) and earlier not in chain:
        chain.append(earlier)
    return chain


def _filled(template: str, values: dict[str, str]) -> str:
    return HEADER_VARIABLE.sub(lambda found: values[found[1]], template)


def _read_variable(variable: str, need: str) -> str:
    if not (value := os.environ.get(variable, "").strip()):
        raise InputError(f"{need}. Set the environment variable {variable}.")
    if not (value.isascii() and value.isprintable()):
        raise InputError(f"{variable} holds a character that no key has. Copy the key again.")
    return value
