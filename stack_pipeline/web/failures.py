"""Turns each failure into one line: as JSON for the API, and on a page for a reader."""

from fastapi import FastAPI, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from pydantic import BaseModel, Field
from starlette.exceptions import HTTPException

from stack_pipeline.core.errors import BusyError, InputError, NotFoundError, StacksError, explain
from stack_pipeline.web.rendering import render_plain
from stack_pipeline.web.visit.redirects import Notice, go_back, referring_page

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
    headers = None
    if isinstance(error, HTTPException):
        status, cause, headers = error.status_code, error.detail, error.headers
    elif isinstance(error, RequestValidationError):
        first = error.errors()[0]
        status, cause = 422, f"{'.'.join(map(str, first['loc']))}: {first['msg']}"
    else:
        status, cause = status_of(error), explain(error)
    cause = cause.encode(errors="replace").decode()  # It may quote half of a surrogate pair.
    if request.scope["path"].startswith("/api/"):
        return JSONResponse({"detail": cause}, status, headers)
    if request.method == "POST" and status < 500 and referring_page(request):
        return go_back(request, Notice(cause, is_bad=True))  # to the page with the form
    page = render_plain(request, "failure.html", status, cause=cause)
    page.headers.update(headers or {})
    return page
