"""A script: a workbook's bytes on standard input, its sheets pickled on standard output.

It runs in its own process under a cap on memory, because a tiny workbook can describe gigabytes of cells, and
the native parser aborts when it cannot allocate them. It imports nothing of burnish, to start quickly.
"""

import io
import pickle
import re
import sys
import zipfile
from contextlib import suppress
from typing import Any
from xml.etree import ElementTree

from python_calamine import CalamineWorkbook, CellError, SheetTypeEnum, SheetVisibleEnum

_FORMULA_CELL = re.compile(rb"<c ([^>]*)>\s*<f\b[^>]*(?:/>|>[^<]*</f>)\s*(?:<v>([^<]*)</v>|<v ?/>)?\s*</c>")


def read_sheets(data: bytes) -> list[dict[str, Any]]:
    book = CalamineWorkbook.from_filelike(io.BytesIO(data))
    uncalculated = _uncalculated(data)
    sheets = []
    for about in book.sheets_metadata:
        if about.typ != SheetTypeEnum.WorkSheet:
            continue
        sheet = book.get_sheet_by_name(about.name)
        top, left = sheet.start or (0, 0)
        rows: list[list[Any]] = sheet.to_python(preserve_errors=True)
        fault = uncalculated.get(about.name)
        for number, row in enumerate(rows, top + 1):
            for index, cell in enumerate(row):
                if isinstance(cell, CellError):
                    row[index] = cell.value
                    fault = fault or f"row {number} holds the error {cell.value}. Fix or clear that cell."
        for (first, column), (last, _) in sheet.merged_cell_ranges or ():  # a label merged down its rows
            if first >= top and 0 <= column - left < sheet.width:
                for row in rows[first - top + 1 : last - top + 1]:
                    if any(cell != "" for cell in row):
                        row[column - left] = rows[first - top][column - left]
        visible = about.visible == SheetVisibleEnum.Visible
        sheets.append({"name": about.name, "visible": visible, "top": top, "rows": rows, "fault": fault})
    return sheets


def _uncalculated(data: bytes) -> dict[str, str]:
    """For each xlsx sheet, its first formula with no saved result. The parser reads those as empty or 0."""
    faults = {}
    with suppress(zipfile.BadZipFile, KeyError), zipfile.ZipFile(io.BytesIO(data)) as archive:
        book = archive.read("xl/workbook.xml")
        links = ElementTree.fromstring(archive.read("xl/_rels/workbook.xml.rels"))
        parts = {link.get("Id"): link.attrib["Target"].removeprefix("/xl/") for link in links}
        no_result = (b"", b"0") if b'fullCalcOnLoad="1"' in book else (b"",)
        for sheet in ElementTree.fromstring(book).iterfind(".//{*}sheet"):
            link_id = next(value for key, value in sheet.items() if key.endswith("}id"))
            for cell in _FORMULA_CELL.finditer(archive.read(f"xl/{parts[link_id]}")):
                if (cell[2] or b"") in no_result and b't="str"' not in cell[1]:
                    place = b"".join(re.findall(rb'\br="(\w+)"', cell[1])).decode()
                    faults[sheet.attrib["name"]] = (
                        f"cell {place} is a formula with no saved result. "
                        "Open the file in a spreadsheet program, recalculate and save it."
                    )
                    break
    return faults


if __name__ == "__main__":
    if sys.platform != "win32":
        import resource

        resource.setrlimit(resource.RLIMIT_CORE, (0, 0))
        with suppress(ValueError, OSError):  # macOS refuses, and a lower cap may already be set
            resource.setrlimit(resource.RLIMIT_AS, (int(sys.argv[1]),) * 2)
    pickle.dump(read_sheets(sys.stdin.buffer.read()), sys.stdout.buffer)
