"""Plots and the HTML page. Matplotlib is imported only when something is drawn."""

from headstart.report.page import Report

__all__ = ["Report"]
