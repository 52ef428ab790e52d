"""Findings as people and programs read them: terminal, CSV, JSON, Markdown and HTML."""
