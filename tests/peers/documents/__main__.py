"""Makes documents as other people's programs do: `python tests/peers/documents SET FOLDER`."""

import os
import sys

import archives
import invoices
import large
import libreoffice
import samples

SETS = {
    "samples": samples.make,
    "archives": archives.make,
    "invoices": invoices.make,
    "large": large.make,
    "reopened": libreoffice.reopen,
}

name, folder = sys.argv[1:]
os.chdir(folder)
SETS[name]()
