"""Pages and charts: self-contained HTML with inline SVG, and no script."""

from parcelworth.report.pages import environment, stylesheet
from parcelworth.report.sheet import sheet_fragment, sheet_page

__all__ = ["environment", "sheet_fragment", "sheet_page", "stylesheet"]
