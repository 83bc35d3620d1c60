"""The routes. Each answers from memory, so none needs a thread and none waits for the disk."""

from __future__ import annotations

import asyncio
from pathlib import Path

from fastapi import FastAPI, HTTPException, Request, Response
from fastapi.responses import JSONResponse
from prometheus_client import CollectorRegistry, generate_latest

from roomscribe.messages.commands import MAX_BYTES, Result
from roomscribe.messages.inbox import LONGEST_WAIT_S, Inbox
from roomscribe.web.board import Board
from roomscribe.web.download import summaries_csv
from roomscribe.web.monitoring import Metrics, health_report
from roomscribe.web.views import Views

STATIC = Path(__file__).with_name("static")
MEDIA_TYPES = {".html": "text/html", ".css": "text/css", ".js": "text/javascript", ".svg": "image/svg+xml"}
READ = ["GET", "HEAD"]


def create_app(board: Board, inbox: Inbox) -> FastAPI:
    app = FastAPI(openapi_url=None, redirect_slashes=False)  # no API pages: they load outside scripts
    views = Views(board)
    registry = CollectorRegistry()
    registry.register(Metrics(board))
    files = {
        path.name: (path.read_bytes(), MEDIA_TYPES[path.suffix])
        for path in STATIC.iterdir()
        if path.suffix in MEDIA_TYPES
    }

    @app.get("/api/now")
    async def now() -> Response:
        return Response(views.now(), media_type="application/json")

    @app.get("/api/history")
    async def history() -> Response:
        return Response(views.history(), media_type="application/json")

    @app.get("/api/summary.csv")
    async def summary() -> Response:
        headers = {"content-disposition": f'attachment; filename="shifts-{board.now():%Y-%m-%d-%H%M}.csv"'}
        return Response(summaries_csv(board.unit, board.history().summaries), 200, headers, "text/csv")

    @app.post("/api/command")
    async def command(request: Request) -> Response:
        payload = b""
        async for chunk in request.stream():
            if len(payload := payload + chunk) > MAX_BYTES:
                break
        answer = inbox.post(payload, f"the page at {request.client and request.client.host}")
        try:
            result = await asyncio.wait_for(asyncio.wrap_future(answer), LONGEST_WAIT_S)
        except asyncio.TimeoutError:
            return JSONResponse(Result(ok=False, note="the unit does not respond").model_dump(), 503)
        return JSONResponse(result.model_dump(), 200 if result.ok else 400)

    @app.api_route("/healthz", methods=READ)
    async def healthz() -> Response:
        status, report = health_report(board)
        return JSONResponse(report, status)

    @app.api_route("/metrics", methods=READ)
    async def metrics() -> Response:
        return Response(generate_latest(registry), media_type="text/plain; version=0.0.4")

    @app.get("/static/{name}")
    async def static(name: str) -> Response:
        if name not in files:
            raise HTTPException(404)
        content, media_type = files[name]
        return Response(content, media_type=media_type)

    @app.api_route("/", methods=READ)
    async def page() -> Response:
        return await static("index.html")

    return app
