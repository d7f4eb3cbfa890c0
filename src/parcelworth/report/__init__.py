"""Charts, pages and workbooks."""
