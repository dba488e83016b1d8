"""A run's report: what its template is given."""

import re

from burnish.core.results import SAFE_TO_SHIP, Details, Optimization
from burnish.report import diff, phrases
from burnish.report.html import changes, costs, effects, judging
from burnish.report.html.charts import Axis
from burnish.report.html.page import render

_NOTEBOOK_ROWS = 500  # a notebook stores its outputs, and is slow to save when they are large
_THUMBNAIL = re.compile(r"data:image/jpeg;base64,[A-Za-z0-9+/=]+")
_GUARDS = {
    "form": "Form of replies",
    "coverage": "Labels, fields and criteria",
    "rules": "Your instructions",
    "hard-rules": "Hard rules",
    "privacy": "Personal details",
}


def render_run(result: Optimization, most_rows: int | None = None) -> str:
    return render(
        "run.html",
        runs=[_view(each, result, most_rows) for each in result.parts],
        whole=result,
        proven=sum(each.verdict in SAFE_TO_SHIP for each in result.models or ()),
        phrases=phrases,
        points=phrases.points,
        count=phrases.count,
    )


def render_inline(result: Optimization) -> str:
    """For a notebook: the report in a frame of its own, so that neither can restyle or script the other."""
    summaries = []
    for each in result.parts:
        summary = " ".join([phrases.describe_verdict(each), *phrases.describe_evidence(each)])
        summaries.append(f"{each.model}: {summary}" if result.models else summary)
    return render("inline.html", summaries=summaries, page=render_run(result, _NOTEBOOK_ROWS))


def _view(result: Optimization, whole: Optimization, most_rows: int | None) -> dict[str, object]:
    headline, *more = phrases.describe_verdict(result).replace(". ", ".\n").splitlines()
    low, high = result.test.interval or (0, 0)
    texts, candidates, finalist = diff.texts(result), changes.candidates(result), changes.finalist(result)
    pairs = result.details.pairs[:most_rows]
    rows = Details(pairs=pairs).model_dump_json(exclude_defaults=True)
    return {
        "result": result,
        "two_sides": phrases.two_sides(result),
        "verdict": result.verdict.replace("_", " ").capitalize(),
        "tone": "worse" if phrases.is_worse(result) else result.verdict,
        "headline": headline,
        "more": more,
        "files": phrases.describe_files(result, phrases.folder_of(result, whole)),
        "gains": Axis.over([low, high, -0.02, 0.02, -result.test.margin], format=".0%"),
        "figures": costs.figures(result),
        "guards": [
            (_GUARDS.get(check.name, check.name), check)
            for check in sorted(result.guards, key=lambda check: (check.held, not check.notable))
        ],
        "notes": phrases.describe_caveats(result)
        + phrases.describe_dips(result)
        + effects.unanswered(result),
        "texts": texts,
        "edited": any(each.old != each.new for each in texts),
        "removed": diff.removals(texts),
        "descent": changes.descent(candidates, finalist),
        "summary": effects.summary(result),
        "slices": effects.slices(result),
        "confusions": effects.confusions(result),
        "rows": rows.replace("<", r"\u003c"),  # nothing in a script element may look like a tag
        "shown": len(pairs),
        "images": {marker: url for marker, url in result.details.images.items() if _THUMBNAIL.fullmatch(url)},
        "costs": costs.tables(result),
        "judging": judging.sections(result),
        "preference": judging.preference(result),
        "progress": changes.progress(result),
        "rounds": changes.rounds(result, candidates),
        "finalist": finalist,
    }
