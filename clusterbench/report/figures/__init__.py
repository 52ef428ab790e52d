"""The plots of report.html."""
