"""Every file that a report may hold."""

REPORT_FILES = (
    "results.csv",
    "metrics.csv",
    "results.json",
    "summary.csv",
    "comparison.csv",
    "nodes.csv",
    "scaling.csv",
    "logic.csv",
    "report.html",
    "report.md",
)
