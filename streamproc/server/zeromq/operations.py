"""The operations of the ZeroMQ protocol. Each takes a request's keys, less `op`, and returns a reply's, less `ok`."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Annotated, Any

from pydantic import BaseModel, Field, ValidationError

from streamproc.alerts.history import AlertHistory
from streamproc.cases import operations as cases
from streamproc.errors import UsageError
from streamproc.search.query import Query
from streamproc.search.searcher import Searcher

PROTOCOL_VERSION = 1
MAX_HISTOGRAM_BINS = 1000

Message = dict[str, Any]
Id = Annotated[str, Field(max_length=1000)]


class HistogramRequest(BaseModel):
    histogram: int = Field(0, ge=0, le=MAX_HISTOGRAM_BINS)


class IdRequest(BaseModel):
    id: Id


class CaseListRequest(BaseModel, extra="forbid"):
    track: Id | None = None


class CaseRequest(BaseModel, extra="forbid"):
    name: Id


class CaseRemoval(CaseRequest):
    ids: list[Id]


class CaseAddition(CaseRequest):
    ids: list[Id] = []
    note: str | None = None


@dataclass(frozen=True)
class Operations:
    searcher: Searcher
    alerts: AlertHistory

    def perform(self, request: Message) -> Message:
        handlers: dict[str, Callable[[Message], Message]] = {
            "query": self._search,
            "get": lambda keys: self.searcher.get(_validate_request(IdRequest, keys).id),
            "cameras": lambda _: {"cameras": self.searcher.list_cameras()},
            "stats": lambda _: {"stats": self.searcher.get_stats()},
            "ping": lambda _: {"protocol": PROTOCOL_VERSION},
            "alerts": self.alerts.handle_request,
            "acknowledge": self._acknowledge_alert,
            "cases": self._list_cases,
            "case": self._get_case,
            "case_add": self._add_to_case,
            "case_remove": self._remove_from_case,
            "case_delete": self._delete_case,
        }
        name = request.pop("op", None)
        if not isinstance(name, str) or name not in handlers:
            raise UsageError(f"`op` must be one of {', '.join(handlers)}")
        return handlers[name]({key: value for key, value in request.items() if value is not None})

    def _search(self, keys: Message) -> Message:
        bin_count = _validate_request(HistogramRequest, {"histogram": keys.pop("histogram", 0)}).histogram
        return self.searcher.search_page(Query.from_json(keys), bin_count).to_dict()

    def _acknowledge_alert(self, keys: Message) -> Message:
        return {"alert": self.alerts.acknowledge(_validate_request(IdRequest, keys).id).to_dict()}

    def _list_cases(self, keys: Message) -> Message:
        summaries = cases.list_cases(self.searcher.store, _validate_request(CaseListRequest, keys).track)
        return {"cases": [summary.to_dict() for summary in summaries]}

    def _get_case(self, keys: Message) -> Message:
        return {"case": cases.get_case(self.searcher.store, _validate_request(CaseRequest, keys).name).to_dict()}

    def _add_to_case(self, keys: Message) -> Message:
        request = _validate_request(CaseAddition, keys)
        return {"case": cases.add_to_case(self.searcher.store, request.name, request.ids, note=request.note).to_dict()}

    def _remove_from_case(self, keys: Message) -> Message:
        request = _validate_request(CaseRemoval, keys)
        return {"case": cases.remove_from_case(self.searcher.store, request.name, request.ids).to_dict()}

    def _delete_case(self, keys: Message) -> Message:
        cases.delete_case(self.searcher.store, _validate_request(CaseRequest, keys).name)
        return {}


def _validate_request[Request: BaseModel](request_type: type[Request], keys: Message) -> Request:
    try:
        return request_type.model_validate(keys, strict=True)
    except ValidationError as error:
        details = error.errors()[0]
        raise UsageError(f"{'.'.join(map(str, details['loc']))[:60]}: {details['msg']}") from None
