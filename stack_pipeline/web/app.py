"""Puts the routes together behind the guard."""

import mimetypes
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from importlib.metadata import version
from pathlib import Path
from typing import Any

from fastapi import FastAPI
from fastapi.responses import HTMLResponse
from fastapi.staticfiles import StaticFiles
from starlette.types import ASGIApp

from stack_pipeline.web import failures, limits
from stack_pipeline.web.access import Authenticator
from stack_pipeline.web.api import (
    analysis,
    corrections,
    discussions,
    lists,
    messages,
    reading,
)
from stack_pipeline.web.guard import Guard
from stack_pipeline.web.pages import (
    analysing,
    asking,
    catch_up,
    correcting,
    day,
    deciding,
    finding,
    importing,
    marking,
    settings,
    sign_in,
    stack,
    topics,
    writer,
)
from stack_pipeline.web.pages import lists as list_pages
from stack_pipeline.web.site import Site

_STATIC = Path(__file__).parent / "static"
# Windows' registry may call these plain text, and a browser would then refuse them.
mimetypes.add_type("text/javascript", ".js")
mimetypes.add_type("text/css", ".css")
_API = (analysis, discussions, lists, messages, reading, corrections)
_PAGES = (
    catch_up,
    marking,
    list_pages,
    stack,
    day,
    topics,
    finding,
    asking,
    deciding,
    importing,
    analysing,
    correcting,
    settings,
    writer,
    sign_in,
)
_STATUS_MEANINGS: dict[int | str, str] = {
    401: "The request has neither the owner's key nor the shared token",
    404: "No such thing",
    409: "A run or an import is going",
    422: "Bad input",
    "4XX": "Refused",
}
_API_RESPONSES: dict[int | str, dict[str, Any]] = {
    status: {"model": failures.Problem, "description": text}
    for status, text in _STATUS_MEANINGS.items()
}
_API_RESPONSES[413] = {"description": "The body is too large. This answer may be plain text."}
_PAGE_RESPONSES: dict[int | str, dict[str, Any]] = {
    303: {"description": "Go on to another page"},
    "4XX": {"description": "A page that names the cause"},
}


def create_app(root: Path, token: str | None = None, dagster_url: str = "") -> FastAPI:
    """Return the reading app for a workspace. Whoever gives `token` gets in as a guest."""
    site = Site(root, dagster_url)

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        site.launcher.stop()

    app = FastAPI(
        title="Stacks",
        summary="Chat history as topics, with citations. A discussion is a stack.",
        version=version("stack-pipeline"),
        lifespan=lifespan,
        docs_url=None,  # Both viewers load their script from other hosts.
        redoc_url=None,
        telemetry={"auto_configure": False},
        max_body_size=limits.BODY_BYTES,
        form_limits={"max_files": limits.UPLOAD_FILES},
        generate_unique_id_function=lambda route: route.name,
    )
    app.state.site, app.state.command = site, "stacks serve"
    app.state.access = Authenticator(site.workspace, token)
    for routes in _API:
        app.include_router(routes.router, prefix="/api", responses=_API_RESPONSES)
    for pages in _PAGES:
        app.include_router(
            pages.router,
            tags=["pages"],
            responses=_PAGE_RESPONSES,
            default_response_class=HTMLResponse,
        )
    app.mount("/static", StaticFiles(directory=_STATIC))
    failures.add_error_handlers(app)
    app.add_middleware(Guard, access=app.state.access)
    return app


def guard_dagster_ui(dagster_ui: ASGIApp, root: Path) -> FastAPI:
    """Wrap Dagster's UI so that only the owner gets in, with the reading app's key and sessions."""
    app = FastAPI(openapi_url=None, telemetry={"auto_configure": False})
    app.state.site, app.state.command = Site(root, ""), "stacks dagster"
    app.state.access = Authenticator(app.state.site.workspace)
    app.include_router(sign_in.router)
    app.mount("/static", StaticFiles(directory=_STATIC))
    app.mount("/", dagster_ui)
    # Its pages have a policy of their own.
    app.add_middleware(Guard, access=app.state.access, policy="frame-ancestors 'none'")
    return app
