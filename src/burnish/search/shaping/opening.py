"""What a shaped search does before its method runs: find the preference, and enter the guidances."""

from burnish.core.events import Notice, Stage
from burnish.core.results import PREFERENCES, Probe
from burnish.search.search import Search
from burnish.search.shaping.objective import STATED
from burnish.search.shaping.probe import firmly_guided, guided, question_cost, run_probe

PROBE_SHARE, PROBE_QUESTIONS = 0.3, 8
PROBE, _OPENED = "probe", "guidances entered"  # in the search's memory


async def open_with_guidances(search: Search) -> None:
    if _OPENED in search.memory:  # the run is being extended
        return
    objective, probed = search.objective, search.objective.preference is None
    if probed:
        probe = await _probe(search)
        if probe is None:
            return
        search.memory[PROBE], objective.preference = probe, probe.preference
    search.memory[_OPENED] = True
    if search.procedure.press_preference:
        _enter_guidances(search, probed=probed)


def _enter_guidances(search: Search, *, probed: bool) -> None:
    """The preferred style's; and the other's too, if the probe has paid for scoring them."""
    for style, entrants in guided(search.task).items():
        preferred = STATED[style] == search.objective.preference
        if style == "none" or not (probed or preferred):
            continue
        if preferred:
            entrants += firmly_guided(search.task, style)
        for prompts in entrants:
            if candidate := search.add(prompts, f"{style} guidance", search.seed):
                search.selector.enter(candidate)


async def _probe(search: Search) -> Probe | None:
    evaluator = search.evaluator
    affordable = (evaluator.meter.left * PROBE_SHARE).fits(question_cost(evaluator))
    questions = int(min(PROBE_QUESTIONS, len(search.rows), affordable))
    if not questions:
        evaluator.emit(
            Notice("The budget is too small for the style probe, so there is no shaping. See --prefer.")
        )
        return None
    evaluator.emit(Stage("Style probe"))
    probe = await run_probe(evaluator, search.rows[:questions])
    finding = (
        f"that this task prefers {PREFERENCES[probe.preference]}"
        if probe.preference
        else "no clear preference"
    )
    evaluator.emit(
        Notice(f"The probe finds {finding} (r = {probe.correlation:+.2f}, p = {probe.p_value:.2f}).")
    )
    return probe
