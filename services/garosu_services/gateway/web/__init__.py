"""The HTTP API and the pages, over any `Database`."""

from garosu_services.gateway.web.server import serve_web

__all__ = ["serve_web"]
