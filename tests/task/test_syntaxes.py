"""Templates reach the model as their own library renders them, or are refused by name."""

import sys
from pathlib import Path

import pytest
import world
from pydantic import BaseModel
from recording import evaluated, refusal, sent, write
from server import Server

import burnish
from burnish.run.choose import choose_program, choose_task
from burnish.task.chat import USER
from burnish.task.settings import Settings
from burnish.task.template.syntaxes import jinja

ORDER = {
    "buyer": {"name": "Ines", "vip": False},
    "parts": [{"sku": "K1", "count": 2}, {"sku": "K2", "count": 1}],
    "total": 12.5,
    "note": "R&D <now>",
    "gift": None,
}


@pytest.mark.parametrize(
    ("prompt", "expected"),
    [
        ("{% for p in parts %}{{ p.count }}x{{ p.sku }} {% endfor %}{{ buyer.name }}", "2xK1 1xK2 Ines"),
        ("{% if buyer.vip %}Hurry. {% else %}No rush. {% endif %}{{ note }}", "No rush. R&D <now>"),
        ("{{ parts | map(attribute='sku') | join('+') }} {{ total * 2 }}", "K1+K2 25.0"),
        ("{# for staff #}{{ note.lower() }} {{ parts[1].sku }} {{ gift }}", "r&d <now> K2 None"),
        ("{{ tone | default('dry') }}{% if tip is defined %}{{ tip }}{% endif %} {{ total }}", "dry 12.5"),
        ("{% for answer in parts %}{{ answer.sku }}{% endfor %}", "K1K2"),
        ("{% raw %}{{ kept }}{% endraw %} {{ Buyer.Name }}", "{{ kept }} Ines"),
        ("{{#parts}}{{count}} of {{sku}}; {{/parts}}{{^gift}}no gift{{/gift}}", "2 of K1; 1 of K2; no gift"),
        ("{{! why }}{{note}} {{{note}}}", "R&amp;D &lt;now&gt; R&D <now>"),
        ("{{{note}}}", "R&D <now>"),
        ("{{#parts}}{{sku}}{{answer}}{{/parts}}", "K1K2"),
        ('Say {{"to": {{"name": "?"}}}} of {note}', 'Say {"to": {"name": "?"}} of R&D <now>'),
        ("{total:.2f} {buyer[name]!r} {parts[0][sku]}", "12.50 'Ines' K1"),
        ("Fill in {{blank}} for {note}", "Fill in {blank} for R&D <now>"),
        ("{buyer.name} wants {{ parts.1.sku }}", "Ines wants K2"),
        ("{name} pays ${total}", "Ines pays $12.5"),
        ('Reply as {"a": {"b": 1}}. {note}', 'Reply as {"a": {"b": 1}}. R&D <now>'),
        ("What does {% if x %} do? {note}", "What does {% if x %} do? R&D <now>"),
    ],
)
def test_a_syntax_is_inferred_and_rendered(prompt, expected):
    assert sent(prompt, ORDER, target="answer") == [("user", expected)]


@pytest.mark.parametrize(
    ("name", "template", "expected"),
    [("p.txt", None, '["a"] <'), ("p.J2", None, "['a'] <"), ("p.txt", "Mustache", "['a'] &lt;")],
)
def test_a_setting_or_a_suffix_names_a_syntax_that_the_text_does_not_show(name, template, expected):
    prompt = write(name, "{{tags}} {{sign}}\n")
    assert sent(prompt, {"tags": ["a"], "sign": "<"}, template=template) == [("user", expected)]


def test_cells_of_a_csv_file_serve_as_values_and_print_as_typed():
    rows = write(
        "rows.csv",
        "vip,debt,zip,tags,site,answer\n"
        'FALSE,0,007,"[\'a\', \'b\']","{""name"": ""East""}",ok\n'
        "true,1.50,120,[],,ok\n",
    )
    prompt = (
        "{{ vip }} {{ 'yes' if vip else 'no' }} {{ debt }} {{ debt > 1 }} {{ debt == '0' }} {{ zip[:2] }} "
        "{{ tags | join }} {% if site %}{{ site.name }}{% endif %}"
    )
    _, requests = evaluated(prompt, rows)
    assert sorted(text for [(_, text)] in requests) == [
        "FALSE no 0 False True 00 ab East",
        "true yes 1.50 True False 12  ",
    ]


def test_text_in_a_json_file_stays_text():
    row = {"flag": "false", "list": "[1, 2]"}
    assert sent("{{ 'set' if flag }} {{ list | length }}", row) == [("user", "set 6")]


def test_columns_with_dotted_names_serve_a_template():
    row = {"buyer.name": "Ines", "parts.0": "K1"}
    assert sent("{{ buyer.name | upper }} {{ parts[0] }}", row) == [("user", "INES K1")]


def test_a_var_may_be_a_list():
    prompt = "{% for team in teams %}{{ team }}/{% endfor %}{{ note }}"
    assert sent(prompt, {"note": "Hi"}, var={"teams": ["a", "b"]}) == [("user", "a/b/Hi")]


def test_a_few_shot_template_may_be_jinja():
    rows = [{"text": f"t{number}", "label": f"l{number}"} for number in range(2)]
    _, requests = evaluated("Sort.\nQ: {{ text | upper }}\nA: {{ label }}", rows, shots=1)
    assert requests == [[("user", "Sort.\nQ: T0\nA: l0\n\nQ: T1\nA:")]]


@pytest.mark.parametrize(
    ("prompt", "said"),
    [
        ("{{#each parts}}{{sku}}{{/each}}", "Handlebars"),
        ("{{ .Note }}", "Go template"),
        ("{{$note}}", "Semantic Kernel"),
        ("{% assign n = note %}{{ n }}", "Liquid"),
        ("<%= note %>", "ERB"),
        ("Read ${note}", "string.Template"),
        ("Read $note", "string.Template"),
        ("Read %(note)s", "% operator"),
        ("Read [[note]]", "[[note]]"),
        ("{% include 'rules.txt' %}{{ note }}", "reads no other files"),
        ("{{> rules}}{{note}}", "partial"),
        ("{{=[ ]=}}[note]", "delimiters"),
        ("{% if gift %}{{ note }}", "cannot be rendered as Jinja"),
        ("{{#parts}}{{sku}}", "never closed"),
        ("{{ note | shout }}", "'shout'"),
        ("{% if gfit %}Wrap it.{% endif %}{{ note }}", "Did you mean 'gift'"),
        ("{{ buyer.nmae | upper }}", "Did you mean 'buyer.name'"),
        ("{{ seller.name }}", "neither a column"),
        ("{{#parts}}{{price}}{{/parts}}", "neither a column"),
        ("{% if gift %}Wrap it.{% endif %}{note}", "syntax is unclear"),
        ("{{ total + note }}", "row 1"),
        ("{% if answer == 'ok' %}Say ok.{% endif %}{{ note }}", "right answer"),
    ],
)
def test_what_cannot_be_rendered_is_named(prompt, said):
    assert said in refusal(prompt, [ORDER | {"answer": "ok"}], target="answer")


@pytest.mark.parametrize(
    ("template", "prompt"),
    [
        ("jinja", "{{ note * 10**11 }}"),
        ("jinja", "{{ note | center(10**11) }}"),
        ("jinja", "{{ note }}{{ 9 ** (9 ** 9) }}"),
        ("jinja", "{{ note }}{% for a in range(99999) %}{% for b in range(99999) %}{% endfor %}{% endfor %}"),
        ("jinja", "{% macro m(x) %}{{ m(x) }}{% endmacro %}{{ m(note) }}"),
        ("jinja", "{{ note }}{{ " + "(" * 5000 + "1" + ")" * 5000 + " }}"),
        ("jinja", "{{ note" + ".a" * 5000 + " }}"),
        ("jinja", "{{ note }}{{ ''.__class__ }}"),
        ("mustache", "{{#parts}}" * 40 + "{{note}}" + "{{/parts}}" * 40),
        ("mustache", "{{#note.format}}{1.__globals__}{{/note.format}}"),
        ("format", "{note:>99999999999}"),
        ("format", "{note.__class__}"),
    ],
    ids=lambda value: value[:30],
)
@pytest.mark.skipif(sys.platform != "linux", reason="only Linux lets a process cap its memory")
def test_a_template_that_asks_too_much_is_refused(template, prompt):
    said = refusal(prompt, [ORDER | {"answer": "ok"}], template=template, target="answer")
    assert "cannot be rendered" in said or "neither a column" in said


def test_a_template_is_parsed_once_however_many_rows_there_are():
    rows = [{"text": f"t{number}", "answer": "ok"} for number in range(300)]
    task = choose_task(Settings(prompt="{{ text | upper }} once", data=rows))
    program = choose_program(task)
    before = jinja._compiled.cache_info().misses, jinja._slots.cache_info().misses
    assert [program.preview(task.prompts, row)[0].text for row in task.rows][-1] == "T299 once"
    assert jinja._compiled.cache_info().misses == before[0] + 1
    assert jinja._slots.cache_info().misses <= before[1] + 1


LOGIC = "Sort it.\n{% if site %}Site: {{ site.name }}{% else %}No site.{% endif %}\n{{ text }}"


@pytest.mark.parametrize(
    ("original", "rewrite", "fault"),
    [
        (LOGIC, "{{ text }}\nGo.\n{% if site %}At {{ site.name }}.{% else %}None.{% endif %}", None),
        (LOGIC, LOGIC.replace("{% endif %}", ""), "broke the template"),
        (LOGIC, LOGIC.replace("{{ site.name }}", "it"), "lost the placeholder {{ site.name }}"),
        (LOGIC, LOGIC.replace("{{ text }}", "{{ text | upper }}"), "invented the placeholder"),
        (LOGIC, LOGIC.replace("{% endif %}\n{{ text }}", "{{ text }}{% endif %}"), "changed the logic"),
        (LOGIC, "No site. " + LOGIC.replace("No site.", ""), "changed the logic"),
        (LOGIC, LOGIC + "{% if site %}!{% endif %}", "changed the logic"),
        ("{{#site}}{{name}}{{/site}} {{text}}", "{{name}} {{#site}}!{{/site}} {{text}}", "changed the logic"),
        (
            "{% if site %}\nOffer a visit at no cost.\nBe kind.\n{% endif %}{{ text }}",
            "Offer a visit at no cost.\n{% if site %}\nBe kind.\n{% endif %}{{ text }}",
            "took a line out of its block",
        ),
        ('{{"a": 1}} {text}', '{"a": 1} {text}', "broke the template"),
        ('{{"a": 1}} {text}', '{text} as {{"b": 2}}', None),
        ("Sort {{text}}", "Sort {{text}}{% if x %}", "added template syntax"),
        ("Sort {text}", "Sort it.", "lost the placeholder {text}"),
    ],
)
def test_a_rewrite_must_be_the_same_template(original, rewrite, fault):
    task = choose_task(Settings(prompt=original, data=[{"text": "t", "site": {"name": "n"}, "label": "x"}]))
    found = task.fault(task.prompts.with_text(USER, rewrite))
    assert found is None if fault is None else found.startswith(fault)


def test_a_search_returns_a_template_in_the_same_syntax():
    prompt = "Is it even or odd?\n{% if urgent %}Hurry.{% endif %}\n{{ text }}"
    rows = [row | {"urgent": number % 3 == 0} for number, row in enumerate(world.rows(200))]
    proposals = iter([prompt.replace("{% endif %}", ""), prompt.replace("{{ text }}", "{{text}}")] * 500)

    def optimizer(messages):
        return f"<prompt>{world.MAGIC} {next(proposals)}</prompt>"

    result = burnish.optimize(
        prompt, rows, model=world.function(), optimizer=optimizer, method="opro", budget_calls=600
    )
    assert (result.verdict, result.template) == ("better", "jinja")
    assert result.prompt == f"{world.MAGIC} {prompt}"
    assert any("broke the template" in tried.fate for tried in result.details.candidates)
    with pytest.raises(burnish.InputError, match="--format text"):
        burnish.export(result, "openai")


def test_a_format_template_is_exported_with_single_braces():
    result = burnish.optimize(
        'Even or odd, as {{"a": 1}}? {text}', world.rows(20), model=world.function(), budget_calls=20
    )
    assert r'"Even or odd, as {\"a\": 1}? {{text}}"' in burnish.export(result, "openai")


def test_the_second_prompt_of_a_comparison_is_checked_too():
    def compare(first, second):
        return burnish.compare(first, second, world.rows(10), model=world.function())

    assert compare("{{ text | trim }}", "Go. {{ text }}").test.rows == 10
    with pytest.raises(burnish.InputError, match="--template jinja"):
        compare("{{ text }}", "{{ text | trim }}")
    with pytest.raises(burnish.InputError, match="row 1"):
        compare("{{ text | trim }}", "{{ text + 1 }}")


def test_a_pipeline_keeps_the_tags_that_it_renders_itself():
    got = []

    def pipeline(prompt: str, row):
        got.append(prompt)
        return "ok"

    prompt = "{% for page in pages %}{{ page }}{% endfor %}{{ text }}"
    burnish.evaluate(prompt, [{"text": "Hi", "answer": "ok"}], model=pipeline)
    assert got == ["{% for page in pages %}{{ page }}{% endfor %}Hi"]


def test_the_judge_of_a_pipeline_is_told_what_it_cannot_see():
    judged = []

    def pipeline(prompt: str, row):
        assert "{context}" in prompt
        return world.answer(prompt, 0)

    def judge(prompt: str):
        judged.append(prompt)
        return world.judge(prompt)

    burnish.evaluate("Use {context}. {question}", world.questions(3), model=pipeline, judge=judge, samples=1)
    assert judged and all(
        "supplied by the application" in text and "{context}" not in text for text in judged
    )


class Town(BaseModel):
    town: str


SCHEMA = Town.model_json_schema()


@pytest.mark.parametrize(
    "given",
    [
        SCHEMA,
        Town,
        {"name": "t", "strict": True, "schema": SCHEMA},
        {"type": "json_schema", "json_schema": {"name": "t", "schema": SCHEMA}},
        {"text": {"format": {"type": "json_schema", "name": "t", "schema": SCHEMA}}},
        {"name": "t", "input_schema": SCHEMA},
    ],
)
def test_a_response_schema_is_sent_once_unwrapped(given):
    with Server(lambda body: '{"town": "Graz"}') as server:
        rows = [{"question": "Where?", "answer": {"town": "Graz"}}]
        assert burnish.evaluate(data=rows, model=server.model, response_schema=given).score == 1
    assert server.requests[0]["response_format"]["json_schema"]["schema"] == SCHEMA


def test_a_response_format_with_no_schema_is_refused():
    write("format.json", '{"type": "json_object"}')
    assert "no schema" in refusal("{text}", world.rows(2), response_schema=Path("format.json"))
