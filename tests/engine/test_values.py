import math

import pytest
from hypothesis import given
from hypothesis import strategies as st

from casekit.engine.errors import LimitError, QueryError
from casekit.engine.table import Table
from casekit.engine.values import exact_value_of, join, same_value, value_of

NUMBERS = "WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n)"
TABLES = {
    "before": Table(("name", "size"), [("a", 1), ("b", 5)]),
    'the "after"': Table(("name", "size", "size"), [("a", 9, 0), ("b", 6, 0)]),
}


def table(*rows):
    return Table(("a", "b")[: len(rows[0]) if rows else 1], rows)


def test_a_value_is_one_cell_bare_or_else_rows():
    assert value_of(table()) == []
    assert value_of(table((156.515747,))) == 156.516
    assert value_of(table((0.000123456789,))) == 0.000123457
    assert value_of(table((None,))) is None
    assert value_of(table(("a",), ("b",))) == ["a", "b"]
    assert value_of(table(("a", 1))) == [["a", 1]]


@pytest.mark.parametrize(
    ("recorded", "actual", "holds"),
    [
        (156.516, 156.515747, True),
        (156.5, 156.515747, True),
        (156.515, 156.515747, False),
        (156.0, 156.4, False),
        (157, 156.6, False),
        (157, 157.0, True),
        (0.3, 0.1 + 0.2, True),
        (1e20, 1.4e20, False),
        (1.5e-7, 1.54e-7, True),
        (1.5e-7, 1.56e-7, False),
        (2**60, 2**60 + 1, False),
        (5e12, 5 * 10**12 + 1, False),
        (1.5, math.inf, False),
        ("5", 5, False),
        (None, 0, False),
        (None, [], False),
        (["a"], "a", True),
        (["a", "b"], ["b", "a"], False),
        (["a", 1], [["a", 1]], False),
        ([["a", 1.5]], [["a", 1.52]], True),
    ],
)
def test_a_recorded_value_holds_to_the_digits_written(recorded, actual, holds):
    assert same_value(recorded, actual) is holds


@given(st.floats(allow_nan=False))
def test_what_is_recorded_holds(number):
    result = table((number,))
    assert same_value(value_of(result), exact_value_of(result))


def test_a_join_reads_its_tables_by_name():
    sql = 'SELECT name, a.size - b.size FROM before b JOIN "the ""after""" a USING (name)'
    assert join(TABLES, f"{sql} ORDER BY 2 DESC;").rows == [("a", 8), ("b", 1)]


@pytest.mark.parametrize(
    "sql", ["ATTACH '{}' AS x", "VACUUM INTO '{}'", "DROP TABLE before", "SELECT * FROM slice", ""]
)
def test_a_join_only_selects_and_touches_no_file(sql, tmp_path):
    with pytest.raises(QueryError, match="can read only before"):
        join(TABLES, sql.format(tmp_path / "out"))
    assert not list(tmp_path.iterdir())


def test_an_endless_join_is_stopped(monkeypatch):
    with pytest.raises(LimitError, match="Add a LIMIT"):
        join(TABLES, f"{NUMBERS} SELECT zeroblob(100000) FROM n")
    monkeypatch.setenv("CASEKIT_QUERY_SECONDS", "0.05")
    with pytest.raises(LimitError, match="stopped after"):
        join(TABLES, f"{NUMBERS} SELECT count(*) FROM n")
