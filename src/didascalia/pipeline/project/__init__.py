"""The projects that `didascalia init` makes."""
