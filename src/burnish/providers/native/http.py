"""The HTTP client that every SDK is handed, so that all keep the same rules as the plain transport."""

import httpx2

from burnish.providers.remote.access import Access, environment_headers, find_proxy, tls_context
from burnish.providers.remote.routes import Route

NO_KEY = "burnish-has-no-key"  # an SDK that is given no key would read the provider's from the environment
_CONNECT_SECONDS = 30


def open_http(route: Route, access: Access, timeout: float) -> httpx2.AsyncClient:
    """A client that follows no redirect, and sends a provider's own headers to no other address.

    Args:
        route: Where the calls go.
        access: The headers to add.
        timeout: The seconds that one call may take.
    """
    # The SDKs add these from the environment, whatever the address.
    withheld = () if route.official else tuple(environment_headers(route.provider))

    async def set_headers(request: httpx2.Request) -> None:
        keyless = [name for name, value in request.headers.items() if NO_KEY in value]
        for name in (*withheld, *keyless):
            request.headers.pop(name, None)
        request.headers.update(access.headers)

    # Where the SDK works out the address, its client applies the proxy variables to it.
    return httpx2.AsyncClient(
        verify=tls_context(),
        proxy=find_proxy(route.urls[0]) if route.urls else None,
        trust_env=not route.urls,
        follow_redirects=False,
        timeout=httpx2.Timeout(timeout, connect=_CONNECT_SECONDS),
        limits=httpx2.Limits(max_connections=None, max_keepalive_connections=None),
        event_hooks={"request": [set_headers]},
    )
