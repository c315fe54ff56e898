"""The sample data behind `query_data`: `sales.csv`, read afresh on every call."""

import csv
import io
import json
import re
import unicodedata
from collections.abc import Iterator
from decimal import Decimal
from pathlib import Path
from typing import Literal

SALES = Path(__file__).with_name("sales.csv")
AMOUNT = "revenue"
DELIMITERS = ",;\t"

CURRENCY_AND_SPACES = re.compile(r"[$€£¥\s]")
DECIMAL_POINT = re.compile(r"-?(\d+|\d{1,3}(,\d{3})+)(\.\d+)?([eE][+-]?\d\d?)?")
DECIMAL_COMMA = re.compile(r"-?(\d+|\d{1,3}(\.\d{3})+)(,\d+)?([eE][+-]?\d\d?)?")
TOTAL = re.compile(r"\b(sub)?totals?\b", re.IGNORECASE)

# Each row that is not empty, with its line number.
Rows = Iterator[tuple[int, list[str]]]


class DataError(ValueError):
    """The file cannot be read without guessing."""


def query_data(group_by: Literal["region", "product", "quarter"] = "region") -> str:
    """Total the revenue in the sales data. Returns rows of label and value, ready for a chart.

    Args:
        group_by: The column to total by.
    """
    try:
        totals = total_by(SALES, group_by)
    except (DataError, OSError, csv.Error) as error:
        return json.dumps({"error": f"{SALES.name}: {error}"}, ensure_ascii=False)
    rows = [{"label": label, "value": _plain(total)} for label, total in totals.items()]
    return json.dumps({"rows": rows}, ensure_ascii=False)


def total_by(path: Path, column: str) -> dict[str, Decimal]:
    """Totals in the order of the file. Labels that differ only in letter case are one."""
    labels: dict[str, str] = {}
    totals: dict[str, Decimal] = {}
    for written, amount in _read(path, column):
        label = labels.setdefault(written.casefold(), written or "(blank)")
        totals[label] = totals.get(label, Decimal(0)) + amount
    return totals


def _read(path: Path, column: str) -> Iterator[tuple[str, Decimal]]:
    raw = path.read_bytes()
    try:
        text = raw.decode(json.detect_encoding(raw))
    except UnicodeDecodeError as error:
        raise DataError('the file is neither UTF-8 nor UTF-16; save it as "CSV UTF-8"') from error
    delimiter, header, rows = _table(text, column)
    so_far = Decimal(0)
    for line, row in rows:
        if any(row[len(header) :]):
            raise DataError(f"line {line} has more cells than the header; quote any `{delimiter}`")
        cells = dict(zip(header, row, strict=False))
        if not cells.get(AMOUNT):
            continue
        amount = _amount(cells.pop(AMOUNT), delimiter, line)
        if not _is_total(list(cells.values()), repeats_sum=amount == so_far):
            so_far += amount
            yield cells.get(column, ""), amount


def _table(text: str, column: str) -> tuple[str, list[str], Rows]:
    """The header is the first row that names both columns. A title or a `sep=` line may be above it."""
    for delimiter in DELIMITERS:
        rows = _rows(text, delimiter)
        for _, row in rows:
            header = [name.casefold() for name in row]
            if header.count(column) == header.count(AMOUNT) == 1:
                return delimiter, header, rows
    raise DataError(f"no line is a header with exactly one column `{column}` and one column `{AMOUNT}`")


def _rows(text: str, delimiter: str) -> Rows:
    reader = csv.reader(io.StringIO(text, newline=""), delimiter=delimiter, skipinitialspace=True)
    for row in reader:
        # Labels that look the same must be the same, whichever spaces and accents they were typed with.
        cells = [" ".join(unicodedata.normalize("NFC", cell).split()) for cell in row]
        if any(cells):
            yield reader.line_num, cells


def _is_total(labels: list[str], repeats_sum: bool) -> bool:
    """It takes two signs, since a product may be called Total and a sale may equal the sum so far."""
    filled = [label for label in labels if label]
    if any(map(TOTAL.search, filled)):
        return repeats_sum or len(filled) < len(labels)
    return repeats_sum and len(filled) <= 1 < len(labels)


def _amount(cell: str, delimiter: str, line: int) -> Decimal:
    digits = CURRENCY_AND_SPACES.sub("", cell)
    readings = set()
    if DECIMAL_POINT.fullmatch(digits):
        readings.add(Decimal(digits.replace(",", "")))
    # Spreadsheets separate with something else where the comma is the decimal mark.
    if delimiter != "," and DECIMAL_COMMA.fullmatch(digits):
        readings.add(Decimal(digits.replace(".", "").replace(",", ".")))
    if len(readings) != 1:
        problem = "could be either of two numbers" if readings else "is not a number"
        raise DataError(f"line {line}: {AMOUNT} `{cell}` {problem}; write it like 1234.50")
    return readings.pop()


def _plain(total: Decimal) -> int | float:
    return int(total) if total == int(total) else float(total)
