"""People checking what a machine wrote, on a page or in a spreadsheet."""
