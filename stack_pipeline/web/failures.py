"""Turns each failure into one line: as JSON for the API, and on a page for a reader."""

from collections.abc import Mapping
from typing import Any

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from stack_pipeline.core.errors import BusyError, InputError, NotFoundError, StacksError, explain
from stack_pipeline.text.cleaning import shorten
from stack_pipeline.web.rendering import render_plain
from stack_pipeline.web.visit.redirects import (
    Notice,
    go_back,
    redirect_with,
    referring_page,
    safe_local_url,
)

_STATUSES = ((NotFoundError, 404), (InputError, 422), (BusyError, 409))


class Problem(BaseModel):
    detail: str = Field(description="One line that names the cause.")


def add_error_handlers(app: FastAPI) -> None:
    # An error that is not one of the first four is a bug, and is also logged with its traceback.
    for kind in (StacksError, OSError, RequestValidationError, HTTPException, Exception):
        app.add_exception_handler(kind, _respond)


def status_of(error: Exception) -> int:
    return next((status for kind, status in _STATUSES if isinstance(error, kind)), 500)


def _respond(request: Request, error: Exception) -> Response:
    headers, is_api = None, request.scope["path"].startswith("/api/")
    if isinstance(error, HTTPException):
        status, cause, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        first = error.errors()[0]
        exact = f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
        status, cause = 422, exact if is_api else _plain_cause(first)
    else:
        status, cause = status_of(error), explain(error)
    cause = cause.encode(errors="replace").decode()  # It may quote half of a surrogate pair.
    if is_api:
        return JSONResponse({"detail": cause}, status, headers)
    if request.method == "POST" and status < 500 and referring_page(request):
        return go_back(request, Notice(cause, is_bad=True))  # to the page with the form
    if address := _without_bad_fields(request, error):
        return redirect_with(request, address, Notice(cause, is_bad=True))
    page = render_plain(request, "failure.html", status, cause=cause)
    page.headers.update(headers or {})
    return page


def _plain_cause(fault: Mapping[str, Any]) -> str:
    """Word a validation error for a reader. Only a date or a number is repeated, never a token."""
    kind, limits = fault["type"], fault.get("ctx", {})
    field, typed = fault["loc"][-1], f"“{shorten(str(fault.get('input', '')), 40)}”"
    if kind.startswith("date"):
        return f"{typed} is not a date. Give one such as 2026-03-02, with a year of four digits."
    if kind.startswith(("int_", "float_", "finite_")):
        return f"{typed} is not a {'whole ' * kind.startswith('int_')}number."
    if kind.startswith("greater_than"):
        return f"{typed} is too small. The least is {limits['ge']:,g}."
    if kind.startswith("less_than"):
        return f"{typed} is too large."
    if kind == "string_too_long":
        return f"That text is too long. The limit is {limits['max_length']:,} characters."
    return f"The field “{field}” {'is missing' if kind == 'missing' else 'cannot have that value'}."


def _without_bad_fields(request: Request, error: Exception) -> str | None:
    """Return the address of the same page without the refused parts of its query, if it has any."""
    if request.method != "GET" or not isinstance(error, RequestValidationError):
        return None
    refused = [fault["loc"][1] for fault in error.errors() if fault["loc"][0] == "query"]
    if not any(name in request.query_params for name in refused):
        return None
    page = request.url.remove_query_params(refused)
    return safe_local_url(page.path + (page.query and f"?{page.query}"))
