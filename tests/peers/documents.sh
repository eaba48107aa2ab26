#!/bin/sh
# Installs LibreOffice, pdftotext and, in a virtual environment at FOLDER, the Python libraries that
# people make documents with.
set -eu

if [ $# -ne 1 ]; then
    echo "usage: $0 FOLDER" >&2
    exit 2
fi
here=$(dirname "$0")
"$here/debian.sh" libreoffice-writer libreoffice-calc libreoffice-impress fonts-dejavu-core poppler-utils
"$here/venv.sh" "$1" fpdf2==2.9.0 msoffcrypto-tool==6.1.0 openpyxl==3.1.5 pillow==13.0.0 \
    python-docx==1.2.0 python-pptx==1.0.2 reportlab==5.2.0 xlsxwriter==3.3.7
