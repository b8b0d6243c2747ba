"""What the routes' inputs have in common."""

from typing import Annotated, Any

from fastapi import Form, Query
from pydantic import BaseModel, ConfigDict

Id = Annotated[str, Query(min_length=1)]


class Fields(BaseModel):
    # A misspelt field must not be ignored: among the conditions of a removal, that would remove too much.
    model_config = ConfigDict(extra="forbid", allow_inf_nan=False, use_attribute_docstrings=True)


def multipart() -> Any:
    return Form(media_type="multipart/form-data")
