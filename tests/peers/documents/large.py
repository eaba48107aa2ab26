"""The benchmark's PDF of 200 full pages, and its sheet of 100,000 rows."""

import random
from datetime import date, timedelta

import xlsxwriter
from reportlab.pdfbase.pdfmetrics import registerFont
from reportlab.pdfbase.ttfonts import TTFont
from reportlab.pdfgen.canvas import Canvas
from samples import FONT, WESTERN


def make() -> None:
    words = WESTERN.split()
    choose = random.Random(0)
    registerFont(TTFont("DejaVu", FONT))
    pdf = Canvas("long.pdf")
    for page in range(1, 201):
        text = pdf.beginText(50, 800)
        text.setFont("DejaVu", 10)
        text.textLines([" ".join(choose.choices(words, k=14)) for _ in range(60)])
        text.textLine(f"End of page {page}")
        pdf.drawText(text)
        pdf.showPage()
    pdf.save()

    with xlsxwriter.Workbook("long.xlsx", {"default_date_format": "yyyy-mm-dd"}) as book:
        sheet = book.add_worksheet()
        for row in range(100_000):
            day = date(2020, 1, 1) + timedelta(row % 2000)
            amounts = [round(choose.uniform(0, 1000), 2) for _ in range(5)]
            sheet.write_row(row, 0, [f"Row {row + 1}", day, *choose.choices(words, k=3), *amounts])
