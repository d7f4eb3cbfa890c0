"""The routes under /v1."""

from typing import Annotated, Any, Literal

from fastapi import APIRouter, Query, Request, Response
from pydantic_core import to_json

from parcelworth.evidence.explanation import Explanation
from parcelworth.io import ReadOptions
from parcelworth.service import contract
from parcelworth.service.contract import ExplainedParcel, ModelDescription, problems
from parcelworth.service.parcels import Parcel
from parcelworth.service.refusal import (
    MOST_BYTES,
    MOST_EXPLAINED,
    MOST_ROWS,
    MOST_UPLOADED,
    read_body,
)
from parcelworth.service.rows import parse_rows
from parcelworth.service.uploads import MEDIA_TYPES, value_file
from parcelworth.service.valuation_service import ValuationService
from parcelworth.service.work_queues import WorkQueues

JSON = "application/json"
METRICS = ("metric", "rows", "validation", "later_sales", "intervals")


def api_routes(service: ValuationService, queues: WorkQueues) -> APIRouter:
    router = APIRouter(prefix="/v1", responses=problems(400, 401, 403))
    description = _describe(service)

    @router.post(
        "/values",
        responses={200: contract.values_response(service), **problems(408, 413, 422)},
        openapi_extra=contract.rows_request(service, MOST_ROWS),
    )
    async def values(request: Request) -> Response:
        """A value and a range for each row, in order: the fields of values.csv."""

        def answer(body: bytes) -> Response:
            return Response(
                service.values(parse_rows(body, MOST_ROWS)).write_json(), media_type=JSON
            )

        return await queues.for_rows(await read_body(request), answer)

    @router.post(
        "/explanations",
        response_model=list[Explanation],
        responses=problems(408, 413, 422),
        openapi_extra=contract.rows_request(service, MOST_EXPLAINED),
    )
    async def explanations(request: Request) -> Response:
        """For each row: its value, reasons that add up to it, and its comparable sales."""

        def answer(body: bytes) -> Response:
            return _json(service.explanations(parse_rows(body, MOST_EXPLAINED)))

        return await queues.for_rows(await read_body(request), answer)

    @router.post(
        "/files",
        response_class=Response,
        responses={200: {"content": {kind: {} for kind in MEDIA_TYPES.values()}}}
        | problems(408, 413, 422),
        openapi_extra=contract.file_request(),
    )
    async def files(
        request: Request,
        ending: Annotated[Literal["csv", "xlsx", "parquet"], Query(alias="format")] = "csv",
        sheet: str | None = None,
        encoding: str | None = None,
    ) -> Response:
        """The body is a CSV, Excel or Parquet file. The answer is the file of its values."""
        body, options = await read_body(request), ReadOptions(sheet, encoding)
        content, headers = await queues.long(
            lambda: value_file(service.model, body, ending, options)
        )
        headers["Content-Disposition"] = f'attachment; filename="values.{ending}"'
        return Response(content, headers=headers, media_type=MEDIA_TYPES[ending])

    @router.get("/parcels", response_model=list[Parcel], responses=problems(404, 422))
    async def search(q: Annotated[str, Query(max_length=200)]) -> Response:
        """Up to ten parcels whose id or address matches `q`."""
        return _json(await queues.short(lambda: service.roll.search(q)))

    @router.get(
        "/parcels/{id:path}", response_model=ExplainedParcel, responses=problems(404, 409, 422)
    )
    async def parcel(id: str) -> Response:
        """One parcel of the --parcels file, valued and explained."""

        def answer() -> Response:
            found = service.roll.get(id)
            (explanation,) = service.explanations([found.inputs])
            return _json(vars(explanation) | {"id": found.id, "inputs": found.inputs})

        return await queues.short(answer)

    @router.get("/model", response_model=ModelDescription)
    async def model() -> Response:
        """The model's inputs, scores and training date, and the service's limits."""
        return _json(description)

    return router


def _describe(service: ValuationService) -> ModelDescription:
    card = service.model.card.to_dict()
    return ModelDescription(
        **{name: card[name] for name in ("target", "kind", "trained", "as_of")},
        inputs=service.fields,
        ignored=sorted(service.reader.wide.difference(service.reader.formats)),
        example=service.example,
        metrics={name: card[name] for name in METRICS if name in card},
        parcels=len(service.parcels or ()),
        limits={
            "bytes": MOST_BYTES,
            "values": MOST_ROWS,
            "explanations": MOST_EXPLAINED,
            "files": MOST_UPLOADED,
        },
    )


def _json(content: Any) -> Response:
    return Response(to_json(content, inf_nan_mode="null"), media_type=JSON)
