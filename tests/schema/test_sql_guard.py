import pytest

from parcelworth import InputError
from parcelworth.schema.sql import mentions


def test_an_expression_cannot_read_a_file_even_between_comments():
    with pytest.raises(InputError, match="cannot read a file"):
        mentions("""x /* " */ IN (SELECT a FROM read_csv('mine.csv')) /* " */""")
