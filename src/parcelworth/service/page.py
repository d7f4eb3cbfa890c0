"""The look-up page, and the sheets that it shows."""

from contextlib import suppress
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from parcelworth.report import environment, sheet_fragment, stylesheet
from parcelworth.report.formats import decimals_for, money, percent
from parcelworth.schema import Role
from parcelworth.service.refusal import MOST_BYTES, MOST_UPLOADED, Refusal, read_body
from parcelworth.service.rows import Row, parse_rows
from parcelworth.service.valuation_service import ValuationService
from parcelworth.service.work_queues import WorkQueues

ASSETS = Path(__file__).with_name("assets")
FIELDS_SHOWN = 8
NAMING = (Role.ID, Role.ADDRESS)


def page_routes(service: ValuationService, queues: WorkQueues) -> APIRouter:
    router = APIRouter()
    files = {
        "/": (_page(service), "text/html"),
        "/lookup.css": (stylesheet() + _asset("lookup.css"), "text/css"),
        "/lookup.js": (_asset("lookup.js"), "text/javascript"),
        "/icon.svg": (_asset("icon.svg"), "image/svg+xml"),
    }

    async def file(request: Request) -> Response:
        content, media_type = files[request.scope["route"].path]
        return Response(content, media_type=media_type)

    for path in files:
        router.get(path)(file)

    @router.post("/sheet")
    async def sheet(request: Request) -> Response:
        """The body holds one row; or for a what-if, the row as recorded and as changed."""

        def answer(body: bytes) -> Response:
            return JSONResponse(_sheet(service, parse_rows(body, 2)))

        return await queues.for_rows(await read_body(request), answer)

    return router


def _asset(name: str) -> str:
    return (ASSETS / name).read_text(encoding="utf-8")


def _page(service: ValuationService) -> str:
    fields = [field for field in service.fields if field.role not in NAMING]
    shown = FIELDS_SHOWN if len(fields) > FIELDS_SHOWN + 2 else len(fields)
    template = environment().from_string(_asset("lookup.html"))
    return template.render(
        card=service.model.card,
        words=service.model.task.wording,
        simulated=service.model.card.simulated,
        parcels=service.parcels,
        main=fields[:shown],
        more=fields[shown:] + [field for field in service.fields if field.role in NAMING],
        most_rows=MOST_UPLOADED,
        most_bytes=MOST_BYTES,
    )


def _sheet(service: ValuationService, rows: list[Row]) -> dict[str, str]:
    before = None
    match rows:
        case [row]:
            (explanation,) = service.explanations([row])
        case [recorded, changed]:
            explanation = service.what_if(recorded, changed)
            with suppress(Refusal):  # the change may correct a cell that could not be read
                before = service.values([recorded])["value"][0]
        case _:
            raise Refusal(422, "Send one row, or two for a what-if.")
    value, move = explanation.value, ""
    if before and value is not None:
        amount = money(value - before, decimals_for(before), "+")
        move = f"{amount} ({percent(value / before - 1, 1, '+')}) from {money(before)}"
    return {
        "sheet": sheet_fragment(explanation),
        "value": "No value" if value is None else money(value),
        "move": move,
    }
