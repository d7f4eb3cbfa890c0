"""What an SQL expression may say. sqlglot parses it, and only the forms listed here pass.

Polars computes the expression, but would also run functions that look at other rows or read files.
"""

import re
from collections.abc import Callable
from dataclasses import dataclass
from functools import lru_cache
from itertools import pairwise
from typing import Any, ClassVar

from sqlglot import exp, parser
from sqlglot import tokens as tokenizing
from sqlglot.dialects.dialect import Dialect
from sqlglot.errors import ParseError, SqlglotError
from sqlglot.tokens import Token, TokenType

from parcelworth.errors import InputError, suggestion

_ROW_FUNCTIONS = """
    ABS CBRT CEIL CEILING DIV EXP FLOOR LN LOG LOG10 LOG1P LOG2 MOD PI POW POWER ROUND SIGN SQRT
    TRUNC TRUNCATE ACOS ACOSD ASIN ASIND ATAN ATAN2 ATAN2D ATAND COS COSD COT COTD DEGREES RADIANS
    SIN SIND TAN TAND BIT_AND BIT_COUNT BIT_NOT BIT_OR BIT_XOR XOR COALESCE GREATEST IF IFNULL
    LEAST NULLIF BIT_LENGTH CHAR_LENGTH CHARACTER_LENGTH CHR CONCAT CONCAT_WS ENDS_WITH INITCAP
    LEFT LENGTH LOWER LPAD LTRIM NORMALIZE OCTET_LENGTH REGEXP_EXTRACT REGEXP_LIKE REGEXP_REPLACE
    REGEXP_SUBSTR REPLACE REVERSE RIGHT RPAD RTRIM SPLIT_PART STARTS_WITH STRPOS SUBSTR UPPER
    ARRAY_CONTAINS ARRAY_LENGTH STRING_TO_ARRAY DATE DATEDIFF DATE_DIFF DATE_PART DATE_TRUNC
    DATETIME DAY DAYOFMONTH DAYOFWEEK DAYOFYEAR MONTH QUARTER STRFTIME STRPTIME TIMESTAMP TO_CHAR
    WEEK YEAR
"""
_AGGREGATES = """
    APPROX_COUNT_DISTINCT APPROX_QUANTILE AVG CORR COUNT COUNTIF COUNT_IF COVAR COVAR_POP
    COVAR_SAMP MAX MEDIAN MIN QUANTILE_CONT QUANTILE_DISC STDDEV STDDEV_SAMP STDEV STDEV_SAMP SUM
    TOTAL VAR VAR_SAMP VARIANCE
"""
_WORDS = """
    AND OR XOR NOT IS NULL TRUE FALSE ISNULL NOTNULL IN BETWEEN LIKE ILIKE RLIKE REGEXP ESCAPE CASE
    WHEN THEN ELSE END AS FROM FOR DISTINCT DIV INTERVAL SELECT OVER BOOL BOOLEAN TINYINT SMALLINT
    INT INT2 INT4 INT8 INTEGER BIGINT REAL FLOAT FLOAT4 FLOAT8 DOUBLE DECIMAL NUMERIC CHAR VARCHAR
    TEXT STRING DATE DATETIME TIMESTAMP
"""
ROW_FUNCTIONS, AGGREGATES = frozenset(_ROW_FUNCTIONS.split()), frozenset(_AGGREGATES.split())
_KEYWORDS = {*_WORDS.split(), "DOUBLE PRECISION"}
_POLARS_OPERATORS = {"//": TokenType.DIV} | dict.fromkeys(
    ["~", "~*", "!~", "!~*", "!~~", "!~~*", "^@", "<=>"], TokenType.RLIKE
)
_SPECIAL_CALLS = ("CAST", "TRY_CAST", "EXTRACT", "POSITION", "SUBSTRING", "TRIM")
_FORMS = (
    *(exp.Column, exp.Identifier, exp.Literal, exp.Boolean, exp.Null, exp.Var, exp.Interval),
    *(exp.Binary, exp.Unary, exp.Between, exp.In, exp.Case, exp.If, exp.Distinct, exp.Bracket),
    *(
        exp.Cast,
        exp.DataType,
        exp.DataTypeParam,
        exp.Extract,
        exp.StrPosition,
        exp.Substring,
        exp.Trim,
    ),
)
_DATE = re.compile(r"\d{4}-\d\d-\d\d")
_ADVICE = "Write text in single quotes, and column names that have spaces in double quotes."


class _Expressions(Dialect):
    """SQL with few reserved words, since a column may be called `index`, `use` or `values`."""

    class Tokenizer(tokenizing.Tokenizer):
        IDENTIFIERS: ClassVar[list[Any]] = ['"', "`"]
        KEYWORDS: ClassVar[dict[str, TokenType]] = {
            word: kind
            for word, kind in tokenizing.Tokenizer.KEYWORDS.items()
            if word in _KEYWORDS or not word[0].isalpha()
        } | _POLARS_OPERATORS

    class Parser(parser.Parser):
        FUNCTIONS: ClassVar[dict[str, Any]] = {}  # so that each call keeps its name as written
        FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {
            name: parser.Parser.FUNCTION_PARSERS[name] for name in _SPECIAL_CALLS
        }
        NO_PAREN_FUNCTION_PARSERS: ClassVar[dict[str, Any]] = {
            "CASE": parser.Parser.NO_PAREN_FUNCTION_PARSERS["CASE"]
        }


@dataclass(frozen=True)
class Syntax:
    """A checked expression."""

    sql: str  # without comments, and with each date marked as one
    columns: tuple[str, ...]
    as_text: frozenset[str]  # the columns compared with text, as in zip = '02139'
    last_aggregate: slice | None  # where in `sql` it stands; nothing is nested in it


def _invalid(sql: str, cause: str) -> InputError:
    return InputError(f"Cannot compute `{sql}`: {cause}. {_ADVICE}")


@lru_cache(maxsize=256)
def check(sql: str) -> Syntax:
    """Raises InputError, naming the first thing that an expression may not use."""
    tree, tokens = _parse(sql)
    for node in tree.walk():
        _check_node(node, sql)
    spaced = _rewritten(sql, tokens, {})
    compared = tree.find_all(exp.EQ, exp.NEQ, exp.Like, exp.ILike, exp.In)
    return Syntax(
        spaced,
        tuple(dict.fromkeys(column.name for column in tree.find_all(exp.Column))),
        frozenset(name for node in compared for name in _compared_with_text(node)),
        _last_aggregate(_Expressions().tokenize(spaced)),
    )


def renamed(sql: str, spelling: Callable[[str], str]) -> str:
    """The expression, with each column's name as `spelling` gives it."""
    tree, tokens = _parse(sql)
    names = {column.this.meta.get("start"): column.name for column in tree.find_all(exp.Column)}
    changed = {at: new for at, name in names.items() if (new := spelling(name)) != name}
    quoted = {at: '"' + name.replace('"', '""') + '"' for at, name in changed.items()}
    return _rewritten(sql, tokens, quoted) if quoted else sql


def _parse(sql: str) -> tuple[Any, list[Token]]:
    dialect = _Expressions()
    try:
        tokens = dialect.tokenize(sql)
        for token in tokens:
            if token.token_type in (TokenType.SELECT, TokenType.OVER):
                raise _not_row_by_row(sql, token.text)
        trees = dialect.parser().parse(tokens, sql)
    except ParseError as error:
        near = error.errors[0].get("highlight") if error.errors else None
        raise _invalid(sql, f"it is not valid SQL near {near!r}") from error
    except (SqlglotError, RecursionError) as error:
        raise _invalid(sql, "a quotation mark or a bracket is not closed") from error
    if len(trees) != 1 or trees[0] is None:
        raise _invalid(sql, "it must be one expression")
    return trees[0], tokens


def _not_row_by_row(sql: str, word: str, hint: str = "") -> InputError:
    return InputError(
        f"`{sql}` cannot use {word.upper()}: an expression sees one row, and statistics of the "
        f"whole training file such as AVG(area).{hint}"
    )


def _check_node(node: Any, sql: str) -> None:
    if isinstance(node, exp.Anonymous):
        if node.name.upper() not in ROW_FUNCTIONS | AGGREGATES:
            raise _not_row_by_row(sql, node.name, suggestion(node.name, ROW_FUNCTIONS | AGGREGATES))
    elif isinstance(node, exp.Star):
        if not (isinstance(node.parent, exp.Anonymous) and node.parent.name.upper() == "COUNT"):
            raise _invalid(sql, "* stands for no one column")
    elif not isinstance(node, _FORMS) or isinstance(node, exp.Dot):
        raise _invalid(sql, f"`{node.sql()}` is not a form that an expression may take")
    elif isinstance(node, exp.Column) and (node.table or re.fullmatch(r"\*|\^.*\$", node.name)):
        raise _invalid(sql, f"{node.sql()} cannot stand for a column here")


def _compared_with_text(comparison: Any) -> list[str]:
    sides = list(comparison.iter_expressions())
    texts = (side.name for side in sides if side.is_string)
    columns = [side.name for side in sides if isinstance(side, exp.Column)]
    return columns if any(not _DATE.fullmatch(text) for text in texts) else []


def _rewritten(sql: str, tokens: list[Token], replacements: dict[int, str]) -> str:
    """The tokens as they were written, so that polars reads just what was checked."""
    pieces = []
    for before, token in pairwise([None, *tokens]):
        assert token is not None
        piece = replacements.get(token.start, sql[token.start : token.end + 1])
        is_date = token.token_type == TokenType.STRING and _DATE.fullmatch(token.text)
        if is_date and not (before and before.token_type == TokenType.DATE):
            piece = f" DATE {piece}"
        pieces.append(" " + piece if before and before.end + 1 < token.start else piece)
    return "".join(pieces)


def _last_aggregate(tokens: list[Token]) -> slice | None:
    for at in reversed(range(len(tokens) - 1)):
        name, following = tokens[at], tokens[at + 1 :]
        called = (
            name.token_type != TokenType.STRING and following[0].token_type == TokenType.L_PAREN
        )
        if called and name.text.upper() in AGGREGATES:
            depth = 0
            for token in following:
                depth += {TokenType.L_PAREN: 1, TokenType.R_PAREN: -1}.get(token.token_type, 0)
                if not depth:
                    return slice(name.start, token.end + 1)
    return None
