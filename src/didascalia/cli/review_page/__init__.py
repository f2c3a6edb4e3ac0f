"""People validating machine translations, on a page or in a spreadsheet."""
