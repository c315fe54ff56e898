import json

import pytest

from features.demo import sales

CLEAN = "region,product,quarter,revenue\nZürich,A,Q1,1200.5\nOslo,B,Q1,30\nZürich,B,Q2,0.25\n"
ROWS = [{"label": "Zürich", "value": 1200.75}, {"label": "Oslo", "value": 30}]


@pytest.fixture
def query(tmp_path, monkeypatch):
    monkeypatch.setattr(sales, "SALES", tmp_path / "sales.csv")

    def query(content):
        sales.SALES.write_bytes(content if isinstance(content, bytes) else content.encode())
        return json.loads(sales.query_data("region"))

    return query


SAVED_AS = {
    "clean": CLEAN,
    "bom and crlf": CLEAN.replace("\n", "\r\n").encode("utf-8-sig"),
    "utf-16 with tabs": CLEAN.replace(",", "\t").encode("utf-16"),
    "carriage returns": CLEAN.replace("\n", "\r"),
    "decimal commas": CLEAN.replace(",", ";").replace(".", ",").replace("1200", "1.200"),
    "spaces and case": CLEAN.replace("region,", " Region , ").replace("Zürich,B", "ZÜRICH , B"),
    "currency": CLEAN.replace("1200.5", '"$1,200.50"'),
    "empty rows and cells": "\n" + CLEAN + ",,,\n\nOslo,C,Q3,\nOslo,C\nOslo,C,Q4,0,,\n",
    "a title": "Sales, by region; 2026\n\n" + CLEAN,
    "a footnote": CLEAN + "Source: finance\n",
    "a sep line": "sep=;\n" + CLEAN.replace(",", ";"),
    "scientific": CLEAN.replace("1200.5", "1.2005E+03").replace("0.25", "2.5e-1"),
    "decomposed accent": CLEAN.replace("Zürich,B", "Zu\u0308rich,B"),
    "a total": CLEAN + "Total,,,1230.75\n",
    "a total with every cell filled": CLEAN + "Grand total,All,All,1230.75\n",
    "a total in another language": CLEAN + "Summe,,,1230.75\n",
    "a total with no label": CLEAN + ",,,1230.75\n",
    "subtotals": CLEAN.replace("Oslo", "Zürich Total,,,1200.5\nOslo") + "Subtotal,,,0.25\n",
}


@pytest.mark.parametrize("form", SAVED_AS)
def test_every_way_of_saving_gives_the_same_rows(query, form):
    assert query(SAVED_AS[form]) == {"rows": ROWS}


def test_any_kind_of_space_is_a_space(query):
    content = "region,revenue\nNew York,1\nNew\u00a0York,2\nNew  York\u202f,3\n"
    assert query(content) == {"rows": [{"label": "New York", "value": 6}]}


@pytest.mark.parametrize(("sale", "value"), [("Oslo,Total Care,Q3,5", 35), ("Oslo,A,Q3,1230.75", 1260.75)])
def test_a_sale_with_one_sign_of_a_total_counts(query, sale, value):
    assert query(CLEAN + sale)["rows"][1] == {"label": "Oslo", "value": value}


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        (CLEAN.encode("cp1252"), "CSV UTF-8"),
        ("", "column `region`"),
        (CLEAN.replace("revenue", "sales"), "column `revenue`"),
        (CLEAN.replace("product", "Region"), "exactly one column `region`"),
        (CLEAN.replace("30", "NaN"), "line 3: revenue `NaN` is not a number"),
        (CLEAN.replace("30", "3,000"), "line 3 has more cells"),
        (CLEAN.replace(",", ";").replace("30", "3.000"), "line 3: revenue `3.000` could be either"),
    ],
)
def test_a_file_that_needs_a_guess_names_the_cause(query, content, cause):
    assert cause in query(content)["error"]
