"""The pages in Chromium."""

import itertools
from collections import defaultdict
from dataclasses import replace

import pytest
import world

import burnish
from burnish.core import results as records
from burnish.core.usage import Usage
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

    def show(html, width=1280, media="screen"):
        file.write_text(html, encoding="utf-8")
        tab.set_viewport_size({"width": width, "height": 800})
        tab.emulate_media(media=media)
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
    steps = (records.ProgramStep((text,), text, text),)
    side = records.Answered((text, text), 0.5, text, text, groups=(0, 1), steps=steps)
    details = {
        "pairs": [records.Pair(row=1, input=text, target=text, before=side, after=side)],
        "candidates": [
            each.model_copy(update=dict.fromkeys(("prompt", "origin", "fate"), text))
            for each in result.details.candidates
        ],
        "rounds": [each.model_copy(update={"reasoning": text}) for each in result.details.rounds],
        "notices": [text],
    }
    texts = {"candidate": f"\n{text}\r\n", "original_prompt": text, "model": text, "method": text}
    return changed(result, details, guards=[records.GuardCheck(name=text, held=False, detail=text)], **texts)


@pytest.mark.parametrize("width", [1280, 390])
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
    assert page.locator(".guards .good").count() == len(labelled.guards)
    assert page.locator(".guards p").first.evaluate("line => line.getBoundingClientRect().bottom") <= 800


def test_text_stays_text_and_is_copied_exactly(show, labelled):
    result = filled(labelled, MARKUP)
    page = show(render_report(result))
    assert (page.locator("img").count(), page.locator("script").count()) == (0, 2)
    assert page.locator(".list .asked .text").first.text_content() == MARKUP
    assert page.locator(".diff").first.text_content() == f"\n{MARKUP}\n"
    page.get_by_label("Copy new").click()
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
    page.locator(".kinds button").first.focus()
    for key in ("Tab", "Tab", "Space"):
        page.keyboard.press(key)
    assert page.locator("[aria-pressed=true]").inner_text() == f"Broken {len(broken)}"
    assert page.locator(".list .asked .label").all_text_contents() == [
        f"Row {row}Broken" for row in broken[:6]
    ]
    page.emulate_media(media="print")
    assert page.get_by_role("status").inner_text() == f"Broken rows: 6 of {len(broken)} shown."


def test_a_search_looks_at_all_rows_and_their_reasons(show, labelled):
    same = records.Answered(("odd",), 0.0, feedback="It took the\nwrong digit.")
    pairs = [*labelled.details.pairs, records.Pair(999, "item", "even", same, same)]
    page = show(render_report(changed(labelled, {"pairs": pairs})))
    page.get_by_role("searchbox").fill("The wrong digit")
    assert page.locator(".list .asked .label").all_text_contents() == ["Row 999Still wrong"]
    assert {"Changed 0", "Still wrong 1", "All 1"} <= set(page.locator(".kinds button").all_inner_texts())


def test_ten_thousand_rows_are_searched_but_not_all_drawn(show, labelled):
    first = next(pair for pair in labelled.details.pairs if pair.before.score != pair.after.score)
    pairs = [replace(first, row=n, input=f"Ticket <{n}>") for n in range(10_000)]
    page = show(render_report(changed(labelled, {"pairs": pairs})))
    page.get_by_text("Show more").click()
    assert page.get_by_role("status").inner_text() == "Changed rows: 56 of 10,000 shown."
    page.get_by_role("searchbox").fill("ticket <9999>")
    assert page.locator(".list .asked .text").first.inner_text() == "Ticket <9999>"
    assert page.locator(".list .row").count() == 1


def test_answers_are_grouped_by_meaning_each_with_its_own_remark(show, judged):
    before = records.Answered(("x", "y"), 0.5, feedback="Right.")  # as 0.1.0 stored it
    after = records.Answered(
        ("a", "b", "B"), 1 / 3, groups=(0, 1, 1), sample_scores=(1, 0, 0), sample_feedback=("Good", "Bad", "")
    )
    page = show(render_report(changed(judged, {"pairs": [records.Pair(1, "?", None, before, after)]})))
    old, new = page.locator(".list .side").all()
    assert old.locator(".sample").all_text_contents() == ["xThis answer: Right.", "y"]
    assert [each.locator(".sample").all_text_contents() for each in new.locator(".meaning").all()] == [
        ["bThis answer: 0.0% · Bad", "BThis answer: 0.0%"],
        ["aThis answer: 100.0% · Good"],
    ]


@pytest.mark.real
def test_the_real_encoder_groups_paraphrases_and_parts_opposites(show):
    answers = [
        "Yes, the bridge is safe.",
        "No, the bridge is not safe.",
        "Yes, that bridge is safe.",
        "I like soup.",
    ]
    draws = defaultdict(itertools.count)

    def target(messages):
        return answers[next(draws[str(messages)]) % 4]

    result = burnish.optimize(
        system="Be an engineer.",
        data=world.questions(20),
        model=target,
        metric=lambda reply: 0.5,
        optimizer=world.function(),
        prefer="creative",
        samples=4,
        budget_calls=400,
    )
    original = show(render_report(result)).locator(".list .side").first
    groups = [
        each.locator(".sample > :first-child").all_text_contents()
        for each in original.locator(".meaning").all()
    ]
    assert sorted(map(sorted, groups)) == [[answers[3]], [answers[1]], [answers[2], answers[0]]]


def test_a_change_in_a_long_prompt_is_in_view_with_the_rows_that_led_to_it(show, long):
    original = long.details.candidates[0].model_copy(update={"prompt": long.original_prompt})
    edit = original.model_copy(update={"id": 1, "parents": (0,), "prompt": long.candidate, "evidence": (7,)})
    row = records.EvidenceRow(row=7, input="item 6 image:0123456789abcdef", target="even", output="odd")
    images = {"image:0123456789abcdef": "data:image/jpeg;base64,AAAA"}
    details = {"candidates": [original, edit], "rounds": [], "evidence_rows": [row], "images": images}
    page = show(render_report(changed(long, details)), 390)
    page.get_by_role("link", name="Changes").click()
    assert 0 < page.locator(".diff ins").first.bounding_box()["y"] < 500
    assert page.locator(".removed li").all_inner_texts() == ["Never copy card numbers."]
    assert page.locator(".step .text").all_text_contents() == ["item 6 ", "even", "odd"]
    assert page.locator(".step img").count() == 1
    assert page.locator("#candidate-1-1 ins").text_content() == "Look at the last digit"
    page.go_back()
    assert page.url.endswith("report.html")


HIDDEN = """() => [document.documentElement, ...document.querySelectorAll('.scroll, nav, .card')]
    .filter(each => each.scrollWidth > each.clientWidth + 1).map(each => each.outerHTML.slice(0, 200))"""


@pytest.mark.parametrize(("width", "media"), [(390, "screen"), (1280, "screen"), (700, "print")])
def test_nothing_is_cut_off(show, labelled, judged, width, media):
    labels = ["billing", "shipping", "account", "technical", "returns", "cancellation", "fraud_report"]
    sides = [records.Answered((label,), 1.0, label) for label in labels]
    pairs = [records.Pair(n, "?", label, sides[n - 1], sides[n]) for n, label in enumerate(labels)]
    spent = Usage(12_345, 12_345_678, 1_234_567, 0.31)
    seven = changed(labelled, {"pairs": pairs, "usage_by_role": {"target": spent}}, usage=spent)
    models = [filled(labelled, "long" * 100), judged, changed(seven, model="a-long-name-" * 4)]
    groups = ["STEM", "Humanities", "Social sciences", "Other", "Average", "Change"]
    cells = ["local:HuggingFaceTB/SmolLM2-360M-Instruct", "promise", 14_042, *["63.2 (55.1 to 70.3)"] * 6]
    exam = render_page("MMLU", [Table(["Model", "Method", "Rows", *groups], [cells])])
    for html in (render_report(changed(judged, models=models)), exam):
        page = show(html, width, media)
        page.evaluate("() => document.querySelectorAll('details').forEach(each => each.open = true)")
        assert page.evaluate(HIDDEN) == []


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


@pytest.mark.parametrize("verdict", ["risky", "unproven", "untested"])
def test_only_a_proven_prompt_is_recommended(show, labelled, verdict):
    result = changed(labelled, verdict=verdict)
    if verdict == "untested":
        result = result.model_copy(update={"test": records.Test(), "details": records.Details()})
    page = show(render_report(result))
    assert "prompt.txt keeps the original" in page.locator(".lede").inner_text()


def test_a_result_leaves_the_notebook_around_it_alone(show, labelled):
    host = "<!doctype html><meta charset=utf-8><h1>Notebook</h1>"
    looks = "each => [...each.computedStyleMap()].join()"
    alone = show(host).locator("h1").evaluate(looks)
    result = filled(labelled, MARKUP)
    page = show(host + result._repr_html_())
    frame = page.frame_locator("iframe")
    frame.get_by_role("link", name="Changes").click()
    frame.get_by_label("Copy original").click()
    frame.get_by_text("Copied").wait_for()
    assert page.evaluate("() => navigator.clipboard.readText()") == MARKUP
    assert frame.locator(".list .asked .text").first.text_content() == MARKUP
    assert page.locator("h1").evaluate(looks) == alone
    assert page.locator("style, script, meta[http-equiv]").count() == 0
