"""A ratio study as text for a terminal, and as HTML for a notebook."""

from html import escape
from typing import TYPE_CHECKING

from parcelworth.evidence.ratios.verdicts import WORDING, shown

if TYPE_CHECKING:
    from parcelworth.evidence.ratios.results import RatioStudy

MOST_GROUPS = 30
Table = list[list[str]]


def as_text(study: "RatioStudy") -> str:
    return "\n\n".join(
        part if isinstance(part, str) else aligned(part) for part in _parts(study) if part
    )


def as_html(study: "RatioStudy") -> str:
    return "".join(
        "<p>" + escape(part).replace("\n", "<br>") + "</p>"
        if isinstance(part, str)
        else _html_table(part)
        for part in _parts(study)
        if part
    )


def _parts(study: "RatioStudy") -> list[str | Table]:
    parts: list[str | Table] = [
        f"Ratio study of {study.n:,} sales. {study.summary}",
        _statistics(study),
        "\n".join(_notes(study)),
    ]
    if study.groups:
        parts += [_groups(study), "* fails: the whole 90% interval is outside the range."]
    if len(study.groups) > MOST_GROUPS:
        parts.append(f"These are the first {MOST_GROUPS} of {len(study.groups):,} groups.")
    return parts


def _statistics(study: "RatioStudy") -> Table:
    rows = [["", "all sales", "90% interval", "range", "verdict", "trimmed", "noise alone"]]
    for name, verdict in study.verdicts.items():
        rows.append(
            [
                verdict.label,
                shown(name, getattr(study, name)),
                " to ".join(shown(name, end) for end in study.intervals.get(name, ())),
                " to ".join(f"{end:g}" for end in verdict.range),
                verdict.status,
                shown(name, getattr(study.trimmed, name, None)),
                shown(name, verdict.baseline),
            ]
        )
    return rows


def _notes(study: "RatioStudy") -> list[str]:
    notes = [verdict.text for verdict in study.verdicts.values() if verdict.status == "fails"]
    if study.noise_baseline:
        notes.append(
            "'Noise alone' is simulated: perfect values against prices with "
            f"{study.noise_baseline.noise:.0%} noise, which is this study's scatter."
        )
    if study.fsd is not None:
        notes.append(
            f"Median error {study.mdape:.1%}; {study.ppe10:.0%} of values within 10% and "
            f"{study.ppe20:.0%} within 20%; FSD {study.fsd:.3f}."
        )
    notes.append(study.chasing.text)
    if study.trimmed:
        notes.append(f"Trimming removes {study.n - study.trimmed.n:,} of the sales.")
    if study.left_out:
        reasons = ", ".join(f"{count:,} with {why}" for why, count in study.left_out.items())
        notes.append(f"Rows left out: {reasons}.")
    return notes


def _groups(study: "RatioStudy") -> Table:
    rows = [["group", "sales", *(wording.label + " " for wording in WORDING.values())]]
    for label, group in list(study.groups.items())[:MOST_GROUPS]:
        figures = (
            shown(name, getattr(group, name)) + ("*" if verdict.status == "fails" else " ")
            for name, verdict in group.verdicts.items()
        )
        printable = "".join(letter if letter.isprintable() else " " for letter in label)
        rows.append([printable, f"{group.n:,}", *figures])
    return rows


def aligned(table: Table) -> str:
    first, *widths = (max(map(len, column)) for column in zip(*table, strict=True))
    return "\n".join(
        "  ".join([label.ljust(first), *map(str.rjust, cells, widths)]).rstrip()
        for label, *cells in table
    )


def _html_table(table: Table) -> str:
    def row(cells: list[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{escape(cell)}</{tag}>" for cell in cells) + "</tr>"

    return f"<table>{row(table[0], 'th')}{''.join(row(cells, 'td') for cells in table[1:])}</table>"
