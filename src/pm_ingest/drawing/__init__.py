"""Charts and pictures of published versions, for the report and the instruments' sections."""
