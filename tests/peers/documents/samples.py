"""One letter, one workbook and one talk, from Python's libraries and again from LibreOffice."""

from datetime import date, datetime, time
from pathlib import Path

import docx
import fpdf
import openpyxl
import pptx
import xlsxwriter
from libreoffice import convert
from msoffcrypto.format.ooxml import OOXMLFile
from PIL import ExifTags, Image, ImageDraw
from pptx.chart.data import CategoryChartData
from pptx.enum.chart import XL_CHART_TYPE
from reportlab.lib.styles import getSampleStyleSheet
from reportlab.pdfgen.canvas import Canvas
from reportlab.platypus import PageBreak, Paragraph, SimpleDocTemplate, Table

FONT = "/usr/share/fonts/truetype/dejavu/DejaVuSans.ttf"
WESTERN = "Grüße aus Besançon, señor: the final office costs 5 €."
EASTERN = "Zażółć gęślą jaźń. Привет, мир."
ROWS = [["Item", "Debit", "Credit"], ["Crème brûlée", "12.50", ""], ["Refund", "", "3.20"]]
CREATED = datetime(2019, 3, 14, 9, 26, 53)


def fill(table) -> None:
    for row, cells in enumerate(ROWS):
        for column, text in enumerate(cells):
            table.cell(row, column).text = text


def letter() -> None:
    document = docx.Document()
    document.core_properties.created = CREATED
    document.sections[0].footer.paragraphs[0].text = "Registered in Zürich"
    document.add_heading("Résumé", 1)
    paragraph = document.add_paragraph(WESTERN[:3])
    paragraph.add_run(WESTERN[3:]).bold = True
    document.add_paragraph(EASTERN)
    for item in ["First", "Second"]:
        document.add_paragraph(item, style="List Number")
    fill(document.add_table(len(ROWS), len(ROWS[0])))
    document.add_page_break()
    document.add_paragraph("The appendix")
    document.save("python/letter.docx")


def workbooks() -> None:
    rows = [
        ["Name", "Day", "Moment", "Clock", "Amount", "Code", "Paid"],
        ["Müller | Søn", date(2024, 2, 29), CREATED, time(13, 30), 0.1 + 0.2, "007", True],
    ]
    book = openpyxl.Workbook()
    book.properties.created = CREATED
    book.active.title = "Données"
    for row in rows:
        book.active.append(row)
    book.create_sheet("Sums").append([2, 3, "=A1+B1"])
    book.save("python/book.xlsx")

    with xlsxwriter.Workbook("python/book-1904.xlsx", {"date_1904": True}) as book:
        sheet = book.add_worksheet("Données")
        formats = [None, "dd.mm.yyyy", "m/d/yy h:mm", "h:mm", None, None, None]
        sheet.write_row(0, 0, rows[0])
        for column, (value, code) in enumerate(zip(rows[1], formats, strict=True)):
            sheet.write(1, column, value, code and book.add_format({"num_format": code}))
        book.add_worksheet("Sums").write_row(0, 0, [2, 3, "=A1+B1"])

    with open("python/book.xlsx", "rb") as plain, open("bad/locked.xlsx", "wb") as locked:
        OOXMLFile(plain).encrypt("secret", locked)


def talk() -> None:
    deck = pptx.Presentation()
    first = deck.slides.add_slide(deck.slide_layouts[1])
    first.shapes.title.text = "Résumé"
    first.placeholders[1].text = WESTERN
    first.notes_slide.notes_text_frame.text = EASTERN
    shapes = deck.slides.add_slide(deck.slide_layouts[6]).shapes
    fill(shapes.add_table(len(ROWS), len(ROWS[0]), 0, 0, 6_000_000, 1_000_000).table)
    data = CategoryChartData()
    data.categories = ["Août"]
    data.add_series("Sales", [41.5])
    shapes.add_chart(XL_CHART_TYPE.PIE, 0, 2_000_000, 3_000_000, 3_000_000, data)
    deck.save("python/talk.pptx")


def pdfs() -> None:
    style = getSampleStyleSheet()["Normal"]
    story = [Paragraph(WESTERN, style), Table(ROWS), PageBreak(), Paragraph("The appendix", style)]
    SimpleDocTemplate("python/reportlab.pdf", invariant=True).build(story)

    pdf = fpdf.FPDF()
    pdf.add_font("DejaVu", fname=FONT)
    pdf.set_font("DejaVu", size=10)
    pdf.add_page()
    pdf.multi_cell(0, text=f"{WESTERN}\n{EASTERN}", new_x="LMARGIN")
    with pdf.table(ROWS, first_row_as_headings=False, text_align="LEFT"):
        pass
    pdf.add_page()
    pdf.cell(text="The appendix")
    pdf.output("python/fpdf.pdf")

    locked = Canvas("bad/locked.pdf", encrypt="secret")
    locked.drawString(72, 720, "Hidden")
    locked.save()


def pictures() -> None:
    picture = Image.new("RGB", (620, 877), "white")
    ImageDraw.Draw(picture).rectangle((0, 0, 620, 400), "black")
    picture.save("python/scan.pdf")
    picture.convert("1").save("python/fax.pdf")
    exif = Image.Exif()
    exif.get_ifd(ExifTags.IFD.Exif)[ExifTags.Base.DateTimeOriginal] = "2021:07:04 18:05:00"
    picture.save("python/photo.jpg", exif=exif)


def make() -> None:
    for folder in ["python", "bad"]:
        Path(folder).mkdir()
    for step in [letter, workbooks, talk, pdfs, pictures]:
        step()
    convert("odt", "libreoffice", "python/letter.docx")
    convert("ods", "libreoffice", "python/book.xlsx")
    convert("odp", "libreoffice", "python/talk.pptx")
    for target, source in [
        ("docx", "letter.odt"),
        ("pdf", "letter.odt"),
        ("xlsx", "book.ods"),
        ("xls", "book.ods"),
        ("pptx", "talk.odp"),
    ]:
        convert(target, "libreoffice", f"libreoffice/{source}")
