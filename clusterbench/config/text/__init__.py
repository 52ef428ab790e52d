"""Text files and tables, however an editor or a spreadsheet saved them."""
