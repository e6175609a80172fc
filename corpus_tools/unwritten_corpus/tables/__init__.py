"""CSV, TSV and workbooks as grids of text, whatever their columns mean."""
