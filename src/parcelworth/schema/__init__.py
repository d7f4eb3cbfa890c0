"""What each column is, and which sales can be trusted."""

from parcelworth.schema.columns import FEATURES, Column, Meaning, Reason, Role
from parcelworth.schema.config import Config, Screening, load_config
from parcelworth.schema.inspection import ColumnReport, inspect_columns
from parcelworth.schema.long_form import LongForm, find_long_form
from parcelworth.schema.prepare import Prepared, prepare
from parcelworth.schema.schema import Schema
from parcelworth.schema.screening import MIN_SALES
from parcelworth.schema.study import guess_id

__all__ = [
    "FEATURES",
    "MIN_SALES",
    "Column",
    "ColumnReport",
    "Config",
    "LongForm",
    "Meaning",
    "Prepared",
    "Reason",
    "Role",
    "Schema",
    "Screening",
    "find_long_form",
    "guess_id",
    "inspect_columns",
    "load_config",
    "prepare",
]
