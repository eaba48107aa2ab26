"""A folder of eleven invoices in many formats, whose names say nothing of their dates."""

import zipfile
from datetime import date
from pathlib import Path

import docx
import openpyxl
import pptx
from libreoffice import convert
from reportlab.platypus import SimpleDocTemplate, Table


def rows(number: int) -> list[list]:
    """Invoice N is from the year 2022 + N % 3, and for N * 100.25."""
    day = date(2022 + number % 3, number, 15)
    return [["Société Générale d'Électricité", ""], ["Date", day], ["Total", number * 100.25]]


def texts(number: int) -> list[list[str]]:
    return [[str(cell) for cell in row] for row in rows(number)]


def pdf(number: int, path: str) -> None:
    SimpleDocTemplate(path).build([Table(texts(number), colWidths=200)])


def word(number: int, path: str) -> None:
    document = docx.Document()
    table = document.add_table(0, 2)
    for row in texts(number):
        for cell, text in zip(table.add_row().cells, row, strict=True):
            cell.text = text
    document.save(path)


def excel(number: int, path: str) -> None:
    book = openpyxl.Workbook()
    for row in rows(number):
        book.active.append(row)
    book.save(path)


def slides(number: int, path: str) -> None:
    deck = pptx.Presentation()
    slide = deck.slides.add_slide(deck.slide_layouts[1])
    slide.placeholders[1].text = "\n".join(" ".join(row) for row in texts(number))
    deck.save(path)


def make() -> None:
    Path("invoices").mkdir()
    pdf(1, "invoices/a.pdf")
    pdf(2, "invoices/Reçu final (2).PDF")
    word(3, "invoices/c.docx")
    excel(4, "invoices/d.xlsx")
    slides(5, "invoices/e.pptx")
    for number, source, maker, target in [
        (6, "f.docx", word, "odt"),
        (7, "g.docx", word, "pdf"),
        (8, "h.xlsx", excel, "ods"),
    ]:
        maker(number, source)
        convert(target, "invoices", source)
        Path(source).unlink()
    pdf(9, "inner.pdf")
    with zipfile.ZipFile("invoices/i.zip", "w", zipfile.ZIP_DEFLATED) as archive:
        archive.write("inner.pdf")
    Path("inner.pdf").unlink()
    Path("invoices/j.csv").write_text("\r\n".join(";".join(row) for row in texts(10)), "cp1252")
    pdf(11, "invoices/attachment")
