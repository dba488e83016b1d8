"""A result as a page, or in another tool's format."""

from collections.abc import Sequence

from burnish.core.results import Optimization
from burnish.report.sections import Section


def render_report(result: Optimization) -> str:
    """A run's report.html."""
    from burnish.report.html.run import render_run

    return render_run(result)


def render_page(title: str, sections: Sequence[Section]) -> str:
    """A page in the report's style, from the kinds of section in `burnish.report.sections`."""
    from burnish.report.html.page import render

    return render("plain.html", title=title, sections=sections)
