"""Explanations and models, as a notebook shows them."""

from parcelworth.evidence.explanation import Explanation
from parcelworth.model.model import Model
from parcelworth.report.audits import model_fragment
from parcelworth.report.pages import stylesheet
from parcelworth.report.sheet import sheet_fragment

SHEETS_SHOWN = 3


def model_html(model: Model) -> str:
    return _styled(model_fragment(model))


class Explanations(list[Explanation]):
    """A list that a notebook shows as sheets."""

    def _repr_html_(self) -> str:
        sheets = "<br>".join(map(sheet_fragment, self[:SHEETS_SHOWN]))
        rest = f"<p>The first {SHEETS_SHOWN} of {len(self):,} explanations.</p>"
        return _styled(sheets + rest if len(self) > SHEETS_SHOWN else sheets)


def _styled(fragment: str) -> str:
    return f"<style>{stylesheet()}</style>{fragment}"
