"""Read the tables that are not text: Parquet, and Excel's workbooks. Their libraries are loaded only for these."""

from collections.abc import Iterator
from contextlib import closing, contextmanager
from pathlib import Path
from typing import Any

from evalkit.errors import InputError

MAX_CELL = 32_767
"""Excel cuts a cell off at this many characters."""


def parquet_rows(path: Path) -> list[dict[str, Any]]:
    from pyarrow import parquet  # noqa: PLC0415

    with _read_as("Parquet", path):
        rows: list[dict[str, Any]] = parquet.ParquetFile(path).read().to_pylist()
    return rows


def worksheets(path: Path) -> dict[str, list[list[str]]]:
    """Return the cells of each sheet of a workbook, as text."""
    from openpyxl import load_workbook  # noqa: PLC0415
    from openpyxl.utils.escape import unescape  # noqa: PLC0415

    with _read_as("an .xlsx workbook", path), closing(load_workbook(path, data_only=True)) as book:
        sheets = {
            sheet.title: [["" if cell is None else unescape(str(cell)) for cell in row] for row in sheet.values]
            for sheet in book.worksheets
        }
    for title, rows in sheets.items():
        if number := next((at for at, row in enumerate(rows, 1) if MAX_CELL in map(len, row)), None):
            raise InputError(
                f"{path}, sheet {title}, row {number}: a cell was cut off at Excel's limit of {MAX_CELL:,} characters. "
                "Save the table as JSON Lines or Parquet."
            )
    return sheets


@contextmanager
def _read_as(kind: str, path: Path) -> Iterator[None]:
    """These libraries raise errors of many classes for a file that is damaged."""
    try:
        yield
    except Exception as error:  # noqa: BLE001
        raise InputError(f"{path} cannot be read as {kind}: {str(error).rstrip('.')}.") from None
