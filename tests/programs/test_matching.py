"""A swap must send just what the program would have sent with the candidate in its file."""

import json
import textwrap

import jinja2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from burnish.core.messages import Image, Message, ToolResult
from burnish.core.prompts import Prompts
from burnish.programs.call import Call
from burnish.programs.own.matching import Swap, swap_fault
from burnish.task.template import Template
from burnish.task.template.syntaxes import FORMAT, JINJA, MUSTACHE, PLAIN

QUERY = "Write a search query.\n\nQuestion: {question}\nQuery:\n"
ANSWER = "Answer from these passages.\n{passages}\n\nQuestion: {question}\n"
STYLE = "Never use more than ten words."


def swapped(originals, candidates, text, syntax=PLAIN, fields=None):
    template = Template({name: name for name in fields or ()}, syntax=syntax)
    for name, original in originals.items():
        assert swap_fault(original, candidates[name], template) is None
    swap = Swap(Prompts(originals), Prompts(candidates), template)
    call, names = swap.apply(Call((Message("user", text),)), fields)
    return call.messages[0].content, names


def check(original, candidate, render, syntax=PLAIN, fields=None):
    sent = swapped({"p": original}, {"p": candidate}, render(original), syntax, fields)
    assert sent == (render(candidate), ("p",))


@pytest.mark.parametrize(
    "value",
    ["Why?", "", "  indented\n", "{question} {{x}} \\1 $&", "a\nQuery: b", "a\nQuery:\nb", "为什么", QUERY],
)
@pytest.mark.parametrize("trim", [str, str.strip])
def test_a_value_is_kept_whatever_it_holds(value, trim):
    candidate = "Think of <q>{question}</q>.\nKeywords:\n"
    fields = {"question": value} if value == QUERY else None
    check(QUERY, candidate, lambda text: trim(text).replace("{question}", value), fields=fields)


@given(st.text("ab \n{}:."), st.text("ab \n{}:.").map(str.strip))
def test_values_may_change_places(passages, question):
    candidate = "Question: {question}\nUse only:\n{passages}\nAgain, {question}!\n"
    check(ANSWER, candidate, lambda text: text.format(passages=passages, question=question or "a"))


@pytest.mark.parametrize(
    ("original", "candidate", "render", "syntax"),
    [
        ("Sort ${text} now.", "Text: ${text}\nSort.", lambda text: text.replace("${text}", "x y"), PLAIN),
        ("It costs ${price}.", "Pay ${price} now.", lambda text: text.format(price=5), PLAIN),
        ('Give {{"a": 1}} for {x}.', '{x}: give {{"b": {{}}}}.', lambda text: text.format(x="{{"), FORMAT),
        ('Give {{"a": 1}} for {x}.', '{x}: give {{"b": 2}}.', lambda text: text.format(x="y"), PLAIN),
        (
            'Give {"a": {"b": 1}} to {x}.',
            '{x}: {"c": {"d": 2}}',
            lambda text: text.replace("{x}", "y"),
            PLAIN,
        ),
        ("Give just this: {x}.", 'Give {{"a": {x}}}.', lambda text: text.format(x=1), FORMAT),
        ("{x}\nSum that up.", "Sum up:\n{x}", lambda text: text.format(x="one\ntwo"), PLAIN),
        ("Read {a}\n\n{b}", "{a}\n\n{b}\nRead it.", lambda text: text.format(a="1\n\n2", b="3"), PLAIN),
        ("Read {{x}} now.", "Now {{x}}.", lambda text: text.replace("{{x}}", "y"), MUSTACHE),
        ("请分类：{x}。", "{x}\n请给出类别。", lambda text: text.format(x="你好。再见"), PLAIN),
    ],
)
def test_the_ways_in_which_programs_fill_a_prompt(original, candidate, render, syntax):
    check(original, candidate, render, syntax)


@pytest.mark.parametrize("trim_blocks", [False, True])
@pytest.mark.parametrize("notes", [[], ["one", "two"]])
def test_a_block_of_logic_is_carried_over_whole(trim_blocks, notes):
    block = "{% for note in notes %}\n- {{ note }}\n{% endfor %}"
    original = f"Use these notes:\n{block}\nAnswer {{{{ question | upper }}}} now.\n"
    candidate = f"On {{{{ question | upper }}}} {{% raw %}}{{{{{{% endraw %}}, see:\n{block}\nBe brief.\n"

    def render(text):
        return jinja2.Template(text, trim_blocks=trim_blocks).render(notes=notes, question="why")

    check(original, candidate, render, JINJA)


def test_line_ends_and_indentation_do_not_hide_a_prompt():
    candidate = "Give keywords for {question} now."
    for sent in (QUERY.replace("\n", "\r\n"), textwrap.indent(QUERY, "    ")):
        text, names = swapped({"q": QUERY}, {"q": candidate}, sent.format(question="why"))
        assert (text.split(), names) == (["Give", "keywords", "for", "why", "now."], ("q",))


@pytest.mark.parametrize("strips", [False, True])
def test_front_matter_may_be_sent_or_not(strips):
    header = "\ufeff---\nname: tone\n---\n"
    check(header + STYLE, header + "Be brief.", lambda text: text.removeprefix(header) if strips else text)


def test_prompts_that_are_joined_in_one_message_are_each_swapped():
    originals = {"style": STYLE, "answer": ANSWER}
    candidates = {"style": "Be brief.", "answer": "{question}\nSee {passages} first.\n"}

    def render(texts):
        return f"Today is Monday.\n{texts['answer']}\n{texts['style']}".format(passages="P", question="Q?")

    assert swapped(originals, candidates, render(originals)) == (render(candidates), ("style", "answer"))


def test_a_prompt_that_is_used_twice_is_swapped_twice():
    def render(text):
        return "\n".join(text.format(x=value) for value in ("one", "two"))

    check("<document>{x}</document>", "Source: {x}.", render)


@pytest.mark.parametrize("where", ["passages", "question"])
def test_a_prompt_that_a_value_quotes_is_left_alone(where):
    values = {"passages": "P", "question": "Q", where: f"He said: {STYLE}"}
    sent = ANSWER.format(**values)
    originals = {"style": STYLE, "answer": ANSWER}
    assert swapped(originals, {**originals, "style": "Be brief."}, sent) == (sent, ("answer",))


def test_the_row_shows_where_a_last_value_ends():
    question = f"Is this a rule?\n{STYLE}"

    def render(texts):
        return texts["answer"].format(passages="P", question=question) + "\nToday is Monday."

    originals = {"style": STYLE, "answer": ANSWER}
    candidates = {"style": "Be brief.", "answer": "On {question}, read {passages} well.\n"}
    sent = swapped(originals, candidates, render(originals), fields={"question": question})
    assert sent == (render(candidates), ("answer",))


def test_the_row_shows_where_a_first_value_ends():
    fields = {"text": "Subject: hello\nQuestion: one\nBye"}
    check(
        "{text}\nQuestion: {q}",
        "{q}\nSee: {text}",
        lambda text: text.format(q="two", **fields),
        fields=fields,
    )


def test_a_prompt_within_a_longer_one_is_left_alone():
    originals = {"short": STYLE, "long": f"{STYLE} Cite your sources."}
    candidates = {**originals, "short": "Be brief."}
    assert swapped(originals, candidates, originals["long"]) == (originals["long"], ("long",))


@pytest.mark.parametrize("text", ["Please Search for it", "Searching", "nothing of the kind"])
def test_a_short_prompt_is_not_found_by_chance(text):
    assert swapped({"tool": "Search"}, {"tool": "Look up"}, text) == (text, ())


def test_a_prompt_without_wording_is_never_found():
    assert swapped({"p": "{x}?"}, {"p": "Say {x}"}, "why?") == ("why?", ())


def test_descriptions_and_results_are_swapped_but_not_the_models_own_words():
    def call(text):
        schema = {"properties": {"description": {"description": text, "enum": [STYLE]}}}
        tools = [{"type": "function", "function": {"name": "f", "description": text, "parameters": schema}}]
        messages = (
            Message("user", (text, Image("image/png", "AAAA"))),
            Message("assistant", STYLE),
            Message("tool", (ToolResult("1", text),)),
        )
        return Call(messages, tools=json.dumps(tools), schema=json.dumps(schema))

    swap = Swap(Prompts({"style": STYLE}), Prompts({"style": 'Be "brief".'}), Template())
    assert swap.apply(call(STYLE)) == (call('Be "brief".'), ("style",))


@pytest.mark.parametrize(
    ("original", "candidate", "syntax", "fault"),
    [
        ("Read {a}.", "Read it.", PLAIN, "did not keep '{a}'"),
        ("Read {a}.", "Read {a} and {b}.", PLAIN, "added '{b}'"),
        ("Read ${a}.", "Read {a}.", PLAIN, "did not keep '${a}'"),
        ("Read {a}\n{b}", "Read {a} then {b}", PLAIN, "did not keep '{a}\\n{b}'"),
        ("Read {a}.", 'Read {a} as {"b": 1}.', PLAIN, "added a brace"),
        ("Read {a}.", "Read {a} as {.", FORMAT, "broke the template"),
        ("Go {% if a %}on{% endif %}", "Go {% if a %}off{% endif %}", JINJA, "did not keep '{% if a %}on"),
        ("---\nname: a\n---\nGo.", "---\nname: b\n---\nGo.", PLAIN, "changed the front matter"),
    ],
)
def test_a_candidate_that_cannot_be_swapped_is_named(original, candidate, syntax, fault):
    assert fault in swap_fault(original, candidate, Template(syntax=syntax))


def test_many_near_misses_do_not_take_long():
    original = "First comes {a}, second comes {b}, third comes {c}, and that is the end."
    text = "First comes , second comes , third comes " * 20_000
    assert swapped({"p": original}, {"p": f"Well. {original}"}, text) == (text, ())
