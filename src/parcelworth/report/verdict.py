"""The verdict in plain words. It says what is wrong as readily as what is right."""

import math
from typing import Literal, NamedTuple

from parcelworth.evidence.ratios import RatioStudy
from parcelworth.evidence.ratios.verdicts import WORDING, shown
from parcelworth.evidence.residuals import OTHER_PLACES
from parcelworth.model.card import ModelCard
from parcelworth.model.model import Model
from parcelworth.report.formats import MINUS, brief
from parcelworth.schema.schema import listing
from parcelworth.tasks.task import Wording

Tone = Literal["good", "fair", "poor"]
EQUITY = ("prd", "prb", "mki", "vei")
CLEAR_GAIN = 0.05
COVERAGE, COVERAGE_SLACK = 0.9, 0.02
MUCH_WORSE = 1.25
FEW_ROWS = 200
BY_CHANCE = 0.2  # of groups: each of four measures errs up to one time in twenty


class Point(NamedTuple):
    topic: str
    tone: Tone
    text: str


def tally(points: list[Point]) -> str:
    sentences = [
        f"{lead}: {', '.join(topics)}."
        for tone, lead in (("poor", "Needs attention"), ("fair", "In some doubt"))
        if (topics := [point.topic.lower() for point in points if point.tone == tone])
    ]
    return " ".join(sentences) or "Every check below is met."


def model_points(model: Model) -> list[Point]:
    """What can be said from the scores alone."""
    card, words = model.card, model.task.wording
    found = (_gain(card), _ranges(card, words), _forecast(card), _evidence(card, words))
    return [point for point in found if point]


def study_points(study: RatioStudy, unseen: bool, groups: str) -> list[Point]:
    """`unseen` values were made without sight of their prices, and so cannot have chased them."""
    if study.verdicts["median"].status == "untested":
        return [Point("Ratio study", "fair", "There are too few rows to judge the ratios.")]
    points = [_level(study), _uniformity(study, unseen), _fairness(study), _groups(study, groups)]
    if not unseen and (study.chasing.bunching or study.chasing.change):
        tone: Tone = "poor" if study.chasing.suspected else "good"
        points.append(Point("Sales chasing", tone, study.chasing.text))
    return [point for point in points if point]


def statistic(name: str, number: float | None) -> str:
    return shown(name, number).replace("-", MINUS)


def standing(study: RatioStudy, name: str, unseen: bool) -> tuple[str, str]:
    """A statistic's tone, and a word or two for it."""
    verdict = study.verdicts[name]
    if verdict.status != "fails":
        return ("good" if verdict.status == "meets" else "plain"), verdict.status
    if unseen and name == "cod" and getattr(study, name) < verdict.range.low:
        return "plain", "below the range"
    return ("fair", "fails, within noise") if _noise_explains(study, name) else ("poor", "fails")


def _gain(card: ModelCard) -> Point | None:
    if not (simple := card.best_baseline):
        return None
    gain = 1 - card.error(card.validation) / card.error(simple) if card.error(simple) else 0
    rival = f"the best simple method tried ({simple['name']})"
    if gain <= 0:
        return Point("Accuracy", "poor", f"The model does no better than {rival}.")
    text = f"The model’s error ({card.metric.upper()}) is {gain:.0%} smaller than that of {rival}."
    return Point("Accuracy", "good" if gain >= CLEAR_GAIN else "fair", text)


def _ranges(card: ModelCard, words: Wording) -> Point:
    held, rows = card.intervals["coverage"], card.intervals["rows"]
    worst = min(card.intervals["coverage_by_value"])
    text = f"The 90% ranges held {held:.1%} of unseen {words.rows}"

    def slack(count: float) -> float:
        return COVERAGE_SLACK + 2 * math.sqrt(COVERAGE * (1 - COVERAGE) / count)

    if held < COVERAGE - slack(rows):
        return Point("Ranges", "poor", f"{text}: they are too narrow.")
    if worst < COVERAGE - slack(rows / 5):
        return Point("Ranges", "fair", f"{text}, but only {worst:.0%} in one fifth by value.")
    if words.range_caveat:
        return Point("Ranges", "fair", f"{text}, {words.range_caveat}.")
    if held > COVERAGE + slack(rows):
        return Point("Ranges", "fair", f"{text}: they are wider than they need be.")
    return Point("Ranges", "good", f"{text}.")


def _forecast(card: ModelCard) -> Point | None:
    if not (later := card.later_sales):
        return None
    worse = later["mdape"] > MUCH_WORSE * card.validation["mdape"]
    text = (
        f"Trained only on sales before {later['from']}, the model typically missed the later ones "
        f"by {later['mdape']:.1%}." + (" Expect that of values for future dates." if worse else "")
    )
    return Point("Later sales", "fair" if worse else "good", text)


def _evidence(card: ModelCard, words: Wording) -> Point | None:
    rows, noun = card.validation["rows"], words.rows
    text = f"Only {rows:,} {noun} could be tested, so every figure here is rough."
    return Point("Evidence", "fair", text) if rows < FEW_ROWS else None


def _judged(study: RatioStudy, name: str, topic: str, finding: str) -> Point:
    verdict = study.verdicts[name]
    limits = f"the accepted range of {verdict.range.low:g} to {verdict.range.high:g}"
    if verdict.status == "meets":
        return Point(topic, "good", f"{finding}, within {limits}.")
    if verdict.status == "fails":
        return Point(topic, "poor", f"{finding}, outside {limits}: {_meaning(study, name)}.")
    return Point(topic, "fair", f"{finding}, outside {limits}, but that could be chance.")


def _meaning(study: RatioStudy, name: str) -> str:
    high = getattr(study, name) > study.verdicts[name].range.high
    return WORDING[name].too_high if high else WORDING[name].too_low


def _level(study: RatioStudy) -> Point:
    return _judged(study, "median", "Level", f"The median ratio is {study.median:.3f}")


def _uniformity(study: RatioStudy, unseen: bool) -> Point:
    finding = f"Ratios stray from their median by {study.cod:.1f}% on average (COD)"
    if unseen and study.cod is not None and study.cod < study.verdicts["cod"].range.low:
        return Point("Uniformity", "good", f"{finding}, which is less than is usual for sales.")
    return _judged(study, "cod", "Uniformity", finding)


def _fairness(study: RatioStudy) -> Point:
    status = {name: study.verdicts[name].status for name in EQUITY}
    met = [name for name in EQUITY if status[name] == "meets"]
    failed = [name for name in EQUITY if status[name] == "fails"]
    if len(met) == len(EQUITY):
        text = "Cheap and dear properties are treated alike, on all 4 measures."
        return Point("Fairness", "good", text)
    if not failed:
        text = f"No measure fails, but {len(EQUITY) - len(met)} of the 4 cannot be settled."
        return Point("Fairness", "fair", f"{text} More data would tell.")
    by_meaning: dict[str, list[str]] = {}
    for name in failed:
        figure = f"{WORDING[name].label} {statistic(name, getattr(study, name))}"
        by_meaning.setdefault(_meaning(study, name), []).append(figure)
    text = f"The values fail {len(failed)} of the 4 measures" + (
        f" and meet {len(met)}. " if met else ". "
    )
    text += " ".join(f"By {', '.join(figures)}, {what}." for what, figures in by_meaning.items())
    if all(_noise_explains(study, name) for name in failed):
        text += " Noise in the prices alone could give as much (simulated)."
        return Point("Fairness", "fair", text)
    return Point("Fairness", "poor", text)


def _noise_explains(study: RatioStudy, name: str) -> bool:
    """Whether perfect values would stray at least as far, in the same direction."""
    verdict, (low, high) = study.verdicts[name], study.intervals[name]
    if verdict.baseline is None:
        return False
    return verdict.baseline >= low if low > verdict.range.high else verdict.baseline <= high


def _groups(study: RatioStudy, noun: str) -> Point | None:
    judged = {
        label: group
        for label, group in study.groups.items()
        if label != OTHER_PLACES and group.verdicts["median"].status != "untested"
    }
    if not judged:
        return None

    def failing(*names: str) -> list[str]:
        return [
            brief(k)
            for k, g in judged.items()
            if any(standing(g, n, True)[0] == "poor" for n in names)
        ]

    off, uneven, unfair = failing("median"), failing("cod"), failing(*EQUITY)
    faults = {
        "values are too high or too low": off,
        "ratios vary too much": uneven,
        "cheap and dear properties are not treated alike": unfair,
    }
    found = [f"{fault} in {len(k):,} ({listing(k)})" for fault, k in faults.items() if k]
    topic, text = noun.capitalize(), f"Of {len(judged):,} {noun} studied, {'; '.join(found)}"
    if not found:
        return Point(topic, "good", f"{text}none fails, beyond what noise in prices explains.")
    if off or uneven or len(unfair) > BY_CHANCE * len(judged):
        return Point(topic, "poor", f"{text}.")
    return Point(topic, "fair", f"{text}. With 4 measures tried in each, that could be chance.")
