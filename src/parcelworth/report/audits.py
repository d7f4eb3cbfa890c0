"""The report on a model, and the page of a ratio study."""

from typing import Any

from parcelworth.evidence.findings import Findings
from parcelworth.evidence.ratios import RatioStudy
from parcelworth.report import figures, verdict
from parcelworth.report.pages import environment

_HELPERS = {"draw": figures, "verdict": verdict, "shown": verdict.statistic}


def report_page(findings: Findings) -> str:
    """report.html: one file, which needs no other."""
    facts = findings.facts
    accuracy = verdict.model_points(facts)
    ratios = verdict.study_points(findings.study, unseen=True, groups="places")
    points = [*accuracy[:1], *ratios, *accuracy[1:]]
    return _render("report.html", facts, found=findings, study=findings.study, points=points)


def model_fragment(facts: dict[str, Any]) -> str:
    """How a model did, in brief."""
    return _render("model.html", facts, points=verdict.model_points(facts))


def study_page(study: RatioStudy, source: str, columns: dict[str, str]) -> str:
    """`columns` names the source's values and prices and, if it has groups, what they are by."""
    return (
        environment()
        .get_template("study.html")
        .render(
            _HELPERS,
            study=study,
            source=source,
            columns=columns,
            points=verdict.study_points(study, unseen=False, groups="groups"),
            words=verdict.SALES,
            simulated=False,
        )
    )


def _render(template: str, facts: dict[str, Any], **context: Any) -> str:
    about = {"words": verdict.words_for(facts), "simulated": facts.get("simulated", False)}
    return environment().get_template(template).render(_HELPERS | about, facts=facts, **context)
