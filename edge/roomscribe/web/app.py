"""The routes. Each answers from memory, so none needs a thread and none waits for the disk."""

from __future__ import annotations

import asyncio

from starlette.requests import ClientDisconnect, Request
from starlette.responses import JSONResponse, Response
from starlette.routing import Route, Router

from roomscribe.messages.commands import MAX_BYTES, Result
from roomscribe.messages.inbox import LONGEST_WAIT_S, Inbox
from roomscribe.web.board import Board
from roomscribe.web.download import summaries_csv
from roomscribe.web.files import Files
from roomscribe.web.monitoring import health_report, metrics_text
from roomscribe.web.views import Views


def create_app(board: Board, inbox: Inbox) -> Router:
    """Needs the `Guard` around it."""
    files = Files(board.language)
    views = Views(board, files.edition)

    async def now(_: Request) -> Response:
        return Response(views.now(), media_type="application/json")

    async def history(_: Request) -> Response:
        return Response(views.history(), media_type="application/json")

    async def summary(_: Request) -> Response:
        headers = {"content-disposition": f'attachment; filename="shifts-{board.now():%Y-%m-%d-%H%M}.csv"'}
        return Response(summaries_csv(board.unit, board.history().summaries), 200, headers, "text/csv")

    async def command(request: Request) -> Response:
        payload = b""
        try:
            async for chunk in request.stream():
                if len(payload := payload + chunk) > MAX_BYTES:
                    break
        except ClientDisconnect:  # a phone that has left the network
            return Response(status_code=400)
        answer = inbox.post(payload, f"the page at {request.client and request.client.host}")
        try:
            result = await asyncio.wait_for(asyncio.wrap_future(answer), LONGEST_WAIT_S)
        except asyncio.TimeoutError:
            return JSONResponse(Result(ok=False, note="the unit does not respond").model_dump(), 503)
        return JSONResponse(result.model_dump(), 200 if result.ok else 400)

    async def healthz(_: Request) -> Response:
        status, report = health_report(board)
        return JSONResponse(report, status)

    async def metrics(request: Request) -> Response:
        return Response(metrics_text(board, request.state.is_staff), media_type="text/plain; version=0.0.4")

    async def file(request: Request) -> Response:
        if found := files.get(request.path_params.get("name", "index.html")):
            return Response(found.content, media_type=found.media_type)
        return Response(status_code=404)

    routes = [
        Route("/api/now", now),
        Route("/api/history", history),
        Route("/api/summary.csv", summary),
        Route("/api/command", command, methods=["POST"]),
        Route("/healthz", healthz),
        Route("/metrics", metrics),
        Route("/static/{name}", file),
        Route("/", file),
    ]
    return Router(routes, redirect_slashes=False)
