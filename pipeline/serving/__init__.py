"""`multicap serve` and `multicap review`: a model behind a web page."""
