"""What the page may ask for. A request names a capture, and never a file."""

from typing import Annotated, Any

from fastapi import APIRouter, Query, Response
from fastapi.responses import HTMLResponse

from pm_ingest.drawing.region import Window
from pm_ingest.report.details import details_of
from pm_ingest.review.desk import Changes, Desk, position_of

_Start = Annotated[int, Query(ge=0)]
_Length = Annotated[int, Query(ge=1)]
_Zoom = Annotated[float, Query(ge=0.001, le=256)]


def routes_of(desk: Desk) -> APIRouter:
    routes = APIRouter()

    @routes.get("/")
    def front_page() -> HTMLResponse:
        return HTMLResponse(desk.front_page())

    @routes.get("/findings")
    def findings(version: int) -> HTMLResponse:
        return HTMLResponse(desk.at(version)[0].part("findings", is_served=True))

    @routes.get("/figures")
    def figures(version: int) -> HTMLResponse:
        return HTMLResponse(desk.at(version)[0].part("figures", is_served=True))

    @routes.get("/comparison")
    def comparison(version: int, column: str) -> HTMLResponse:
        return HTMLResponse(desk.at(version)[0].comparison(column))

    @routes.get("/details")
    def details(version: int, capture: str) -> dict[str, Any]:
        page, views = desk.at(version)
        position = position_of(page, capture)
        return details_of(page.contents, [position])[0] | views.described(position)

    @routes.get("/thumbnail")
    def thumbnail(version: int, capture: str) -> Response:
        page, views = desk.at(version)
        jpeg = views.thumbnail(page.contents.captures[position_of(page, capture)])
        return Response(jpeg, media_type="image/jpeg") if jpeg else Response(status_code=204)

    @routes.get("/picture")
    def picture(
        *,
        version: int,
        capture: str,
        view: str,
        top: _Start,
        left: _Start,
        rows: _Length,
        cols: _Length,
        zoom: _Zoom,
        outlines: bool,
        grid: bool,
    ) -> Response:
        page, views = desk.at(version)
        window = Window(top, left, rows, cols, zoom)
        jpeg = views.picture(position_of(page, capture), view, window, outlines=outlines, grid=grid)
        return Response(jpeg, media_type="image/jpeg")

    @routes.get("/tray")
    def tray(version: int, capture: str) -> dict[str, Any] | None:
        page, views = desk.at(version)
        return views.tray(position_of(page, capture))

    @routes.post("/decision")
    def decision(version: int, capture: str, changes: Changes) -> dict[str, Any]:
        return desk.decide(desk.at(version)[0], capture, changes)

    @routes.post("/prelabel")
    def prelabel(version: int, capture: str) -> str:
        return desk.write_prelabel(desk.at(version)[0], capture)

    @routes.post("/publish")
    def publish(version: int) -> dict[str, Any]:
        return desk.publish(desk.at(version)[0])

    return routes
