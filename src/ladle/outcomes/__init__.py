"""One class for each kind of outcome."""
