"""The report: what the stages lay aside for it, and the page that is made of that."""
