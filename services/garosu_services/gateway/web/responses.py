"""JSON and pictures, encoded in the worker's thread so that a large one holds up no other request."""

import gzip
from collections.abc import Mapping
from io import BytesIO
from typing import Any

import msgspec
from fastapi import Request, Response
from PIL import Image

from garosu.arrays import U8

JPEG: dict[int | str, dict[str, Any]] = {200: {"content": {"image/jpeg": {}}}}
"""For the schema."""


def json_response(value: object, status: int = 200, headers: Mapping[str, str] | None = None) -> Response:
    return Response(msgspec.json.encode(value), status, headers, "application/json")


def long_json_response(request: Request, value: object, media_type: str = "application/json") -> Response:
    content, headers = msgspec.json.encode(value), {"Vary": "Accept-Encoding"}
    if "gzip" in request.headers.get("accept-encoding", ""):
        content, headers = gzip.compress(content, 1), headers | {"Content-Encoding": "gzip"}
    return Response(content, headers=headers, media_type=media_type)


def jpeg_of(rgb: U8) -> bytes:
    file = BytesIO()
    Image.fromarray(rgb).save(file, "JPEG", quality=85)
    return file.getvalue()
