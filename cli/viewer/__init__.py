"""The page that `view` serves and `report` writes."""
