"""Explanations and models, as a notebook shows them."""

from collections.abc import Iterable
from typing import Any

from parcelworth.evidence.explanation import Explanation
from parcelworth.report.audits import model_fragment
from parcelworth.report.pages import stylesheet
from parcelworth.report.sheet import sheet_fragment

SHEETS_SHOWN = 3


def model_html(facts: dict[str, Any]) -> str:
    return _styled(model_fragment(facts))


class Explanations(list[Explanation]):
    """A list that a notebook shows as sheets."""

    def __init__(self, explanations: Iterable[Explanation] = (), simulated: bool = False) -> None:
        super().__init__(explanations)
        self.simulated = simulated

    def _repr_html_(self) -> str:
        sheets = "<br>".join(sheet_fragment(one, self.simulated) for one in self[:SHEETS_SHOWN])
        rest = f"<p>The first {SHEETS_SHOWN} of {len(self):,} explanations.</p>"
        return _styled(sheets + rest if len(self) > SHEETS_SHOWN else sheets)


def _styled(fragment: str) -> str:
    return f"<style>{stylesheet()}</style>{fragment}"
