"""The pages in Chromium."""

from dataclasses import replace

import pytest

from burnish.core import results as records
from burnish.report import render_page, render_report
from burnish.report.sections import BarChart, HeatMap, LineChart, Series, Table, Text

MARKUP = """</script></pre><!--<script><img src=x onerror="document.title='ran'">'"&amp; {{ 7 * 7 }}"""


@pytest.fixture(scope="module")
def tab(browser):
    return browser.new_context(permissions=["clipboard-read", "clipboard-write"]).new_page()


@pytest.fixture
def show(tab, tmp_path):
    """Opens a page from a file. The test fails if it logs an error or asks for anything else."""
    file, trouble = tmp_path / "report.html", []
    listeners = {
        "console": lambda message: trouble.append(message.text),
        "pageerror": lambda error: trouble.append(error),
        "request": lambda request: request.url == file.as_uri() or trouble.append(request.url),
    }
    for event, listener in listeners.items():
        tab.on(event, listener)

    def show(html, width=1200):
        file.write_text(html, encoding="utf-8")
        tab.set_viewport_size({"width": width, "height": 800})
        tab.goto(file.as_uri())
        return tab

    yield show
    for event, listener in listeners.items():
        tab.remove_listener(event, listener)
    assert trouble == []


def changed(result, details=None, **fields):
    return result.model_copy(update={"details": result.details.model_copy(update=details), **fields})


def filled(result, text):
    """The result with this text wherever a user or a model has a say."""
    side = records.Answered(outputs=(text, text), score=0.5, answer=text, feedback=text, groups=(0, 1))
    details = {
        "pairs": [records.Pair(row=1, input=text, target=text, before=side, after=side)],
        "candidates": [
            each.model_copy(update=dict.fromkeys(("prompt", "origin", "fate"), text))
            for each in result.details.candidates
        ],
        "rounds": [each.model_copy(update={"reasoning": text}) for each in result.details.rounds],
        "notices": [text],
    }
    return changed(result, details, candidate=f"\n{text}\r\n", original_prompt=text, model=text, method=text)


@pytest.mark.parametrize("width", [1200, 375])
def test_the_first_screen_has_the_verdict_the_scores_and_the_costs(show, labelled, width):
    page, test = show(render_report(labelled), width), labelled.test
    hero = page.locator(".hero")
    for words in (
        "The new prompt beats the original.",
        f"{test.original:.1%}",
        f"{test.optimized:.1%}",
        f"{test.interval[0] * 100:+.1f} to {test.interval[1] * 100:+.1f}",
        f"{labelled.usage.tokens:,} tokens",
        "Cost per 1,000 calls",
    ):
        assert words in hero.inner_text()
    assert hero.evaluate("hero => hero.getBoundingClientRect().bottom") <= 800


def test_text_stays_text_and_is_copied_exactly(show, labelled):
    result = filled(labelled, MARKUP)
    page = show(render_report(result))
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    assert page.locator(".asked .text").first.text_content() == MARKUP
    assert page.locator(".prompt pre").last.text_content() == f"\n{MARKUP}\n"
    page.get_by_label("Copy: New prompt").click()
    page.get_by_text("Copied").wait_for()
    assert page.evaluate("() => navigator.clipboard.readText()") == result.candidate


def test_a_page_of_sections_keeps_text_as_text(show):
    words = {"title": MARKUP, "note": MARKUP}
    sections = [
        Text(MARKUP, **words),
        Table([MARKUP], [[MARKUP]], **words),
        LineChart([Series(MARKUP, [(0, 0.1), (1, 0.2)], [MARKUP])] * 2, MARKUP, MARKUP, **words),
        BarChart([MARKUP], {MARKUP: [0.5], "half": [0.25]}, **words),
        HeatMap([MARKUP], [MARKUP], [[0.5]], corner=MARKUP, **words),
    ]
    page = show(render_page(MARKUP, sections))
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 1)
    assert page.locator("h1, h2").all_text_contents() == [MARKUP] * 6
    whole, half = (bar.bounding_box()["width"] for bar in page.locator(".bar rect").all())
    assert whole == pytest.approx(2 * half, rel=0.01)


def test_the_policy_stops_any_other_script(tab, labelled):
    tab.goto("about:blank")
    tab.set_content(render_report(labelled).replace("<main>", "<main><script>window.ran = true</script>"))
    assert tab.evaluate("() => [window.ran, document.documentElement.className]") == [None, "live"]


def test_rows_are_filtered_by_keyboard(show, labelled):
    pairs = list(labelled.details.pairs)
    pairs[::2] = [replace(pair, before=pair.after, after=pair.before) for pair in pairs[::2]]
    page = show(render_report(changed(labelled, {"pairs": pairs})))
    broken = sorted(pair.row for pair in pairs if pair.after.score < pair.before.score)
    for key in ("Tab", "Tab", "Enter", "Tab", "Tab", "Tab", "Space"):  # to Rows, then to the third filter
        page.keyboard.press(key)
    assert page.locator("[aria-pressed=true]").inner_text() == f"Broken {len(broken)}"
    assert page.locator(".asked .label").all_text_contents() == [f"Row {row}Broken" for row in broken[:6]]
    page.get_by_role("searchbox").fill("no such words")
    assert page.get_by_role("status").inner_text() == "No row matches."


def test_ten_thousand_rows_are_searched_but_not_all_drawn(show, labelled):
    first = labelled.details.pairs[0]
    pairs = [replace(first, row=n, input=f"Ticket <{n}>") for n in range(10_000)]
    page = show(render_report(changed(labelled, {"pairs": pairs})))
    page.get_by_text("Show more").click()
    assert page.get_by_role("status").inner_text() == "56 of 10,000 shown"
    page.get_by_role("searchbox").fill("ticket <9999>")
    assert page.locator(".asked .text").first.inner_text() == "Ticket <9999>"
    assert page.locator(".row").count() == 1


def test_answers_are_grouped_by_meaning(show, judged):
    first = judged.details.pairs[0]
    after = replace(first.after, outputs=("a", "b", "B"), groups=(0, 1, 1))
    page = show(render_report(changed(judged, {"pairs": [replace(first, after=after)]})))
    meanings = page.locator(".side").last.locator(".meaning").all()
    assert [each.locator(".text").all_text_contents() for each in meanings] == [["b", "B"], ["a"]]


def test_nothing_overflows_a_phone(show, labelled, judged):
    several = changed(judged, models=[filled(labelled, "long" * 100), judged])
    page = show(render_report(several), 340)
    page.evaluate("() => document.querySelectorAll('details').forEach(each => each.open = true)")
    assert page.locator("article").count() == 2
    assert page.evaluate("() => document.documentElement.scrollWidth") <= 340


def test_the_theme_follows_the_system_until_it_is_switched(show, labelled):
    page = show(render_report(labelled))

    def is_dark():
        colour = page.evaluate("() => getComputedStyle(document.body).backgroundColor")
        return int(colour.removeprefix("rgb(").split(",")[0]) < 128

    assert not is_dark()
    page.emulate_media(color_scheme="dark")
    assert is_dark()
    page.get_by_label("Switch between light and dark").press("Enter")
    assert not is_dark()
    page.emulate_media(color_scheme="light")


@pytest.mark.parametrize("verdict", ["unproven", "no_gain", "untested"])
def test_only_a_proven_prompt_is_recommended(show, labelled, verdict):
    result = changed(labelled, verdict=verdict)
    if verdict == "untested":
        result = result.model_copy(update={"test": records.Test(), "details": records.Details()})
    page = show(render_report(result))
    assert page.locator(".prompt", has_text="Use this").locator("h3").inner_text() == "Original"
    assert "prompt.txt keeps the original" in page.locator(".lede").inner_text()


def test_a_result_leaves_the_notebook_around_it_alone(show, labelled):
    host = "<!doctype html><meta charset=utf-8><h1>Notebook</h1>"
    looks = "each => [...each.computedStyleMap()].join()"
    alone = show(host).locator("h1").evaluate(looks)
    result = filled(labelled, MARKUP)
    page = show(host + result._repr_html_())
    frame = page.frame_locator("iframe")
    frame.get_by_role("link", name="Prompts").click()
    frame.get_by_label("Copy: Original").click()
    frame.get_by_text("Copied").wait_for()
    assert page.evaluate("() => navigator.clipboard.readText()") == MARKUP
    assert frame.locator(".asked .text").first.text_content() == MARKUP
    assert page.locator("h1").evaluate(looks) == alone
    assert page.locator("style, script, meta[http-equiv]").count() == 0
