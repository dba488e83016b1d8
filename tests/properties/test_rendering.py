"""In each syntax, a model is sent what the syntax's own library renders: before a rewrite, and after one."""

import random

import chevron
import jinja2
import pytest
from hypothesis import given
from hypothesis import strategies as st

from burnish.data.columns import Columns
from burnish.data.rows import make_rows
from burnish.data.tables import read_table
from burnish.programs.template import TemplateProgram
from burnish.task.chat import chat_prompts
from burnish.task.settings import Settings
from burnish.task.template.binding import bind

# Chevron is not the library that burnish uses for Mustache, but the one that Prompty does.
LIBRARIES = {
    "jinja": lambda text, row: jinja2.Template(text).render(row),
    "mustache": chevron.render,
    "format": lambda text, row: text.format(**row),
}
# Each is a whole block, with a ~ wherever there is wording.
BLOCKS = {
    "jinja": [
        "{{ user.name }}",
        "{{ tags }}",
        "{{ text | upper | truncate(9) }}",
        "{{- count + 1 -}}",
        "{{ user | tojson }}",
        "{% if vip %}~{{ price }}{% elif count > 2 %}~{% else %}~{% endif %}",
        "{% for text in tags %}\n~{{ loop.index }}{{ text }}\n{% endfor %}",
        "{%- for key, value in user.items() %}~{{ key }}={{ value }}{% endfor -%}",
        "{% with n = tags | length %}~{{ n }}{% endwith %}",
        "{# {{ nothing }} #}",
        "{% raw %}{{ raw }}{% endraw %}",
        '{"a": {"b": 1} }',
    ],
    "mustache": [
        "{{user.name}}",
        "{{{text}}}",
        "{{& text}}",
        "{{ count }}",
        "{{#vip}}~{{price}}{{/vip}}",
        "{{^tags}}~{{/tags}}",
        "\n{{#tags}}\n~{{.}}\n{{/tags}}\n",
        "{{#user}}~{{name}}{{text}}{{/user}}",
        "{{! nothing }}",
    ],
    "format": [
        "{user[name]}",
        "{text!r}",
        "{tags}",
        "{price:>9.2f}",
        "{count:,}",
        "{vip}",
        '{{"a": {{"b": "~"}}}}',
        "{{{text}}}",
    ],
}
ALWAYS = {"jinja": "{{ text }}", "mustache": "{{text}}", "format": "{text}"}
WORDING = ["Be brief.", "你好", "a < b & c", "100% $5", "\\1 \\n", "x\n\ny", "it's"]
ODD = ["{text}", "{{text}}", "{% if %}", "<&>\"'", "false", "0", "[1]", "\n", "{{#vip}}", "é"]
cells = st.lists(st.text(max_size=4) | st.sampled_from(ODD), max_size=4).map("".join)
rows = st.fixed_dictionaries(
    {
        "text": cells.map("t{}".format),
        "user": st.fixed_dictionaries({"name": cells}),
        "tags": st.lists(cells.filter(bool), max_size=3),
        "vip": st.booleans(),
        "count": st.integers(-(10**6), 10**6),
        "price": st.floats(-1e6, 1e6),
    }
)


def worded(blocks, rng):
    text = "~".join(["", *blocks, ""])
    return "".join(rng.choice(WORDING) if character == "~" else character for character in text)


@pytest.mark.parametrize("syntax", LIBRARIES)
@given(data=st.data(), row=rows, seed=st.integers())
def test_the_model_gets_what_the_library_renders(syntax, data, row, seed):
    rng = random.Random(seed)
    blocks = [*data.draw(st.lists(st.sampled_from(BLOCKS[syntax]), max_size=5)), ALWAYS[syntax]]
    original = worded(blocks, rng)
    rewrite = worded(rng.sample(blocks, len(blocks)), rng)
    table = read_table([row])
    template = bind(chat_prompts(original), table, Settings(template=syntax))
    [read] = make_rows(table, Columns(("text",), None), template.columns.values())

    assert template.difference(original, rewrite) is None
    for text in (original, rewrite):
        [message] = TemplateProgram(template).preview(chat_prompts(text), read)
        assert message.text == LIBRARIES[syntax](text, row)


@pytest.mark.parametrize("syntax", LIBRARIES)
@given(data=st.data(), row=rows)
def test_a_rewrite_that_loses_or_gains_a_tag_is_rejected(syntax, data, row):
    blocks = data.draw(st.lists(st.sampled_from(BLOCKS[syntax]), max_size=5))
    original = worded([*blocks, ALWAYS[syntax]], random.Random(0))
    template = bind(chat_prompts(original), read_table([row]), Settings(template=syntax))
    lost = data.draw(st.sampled_from(template.names(original)))
    without = original.replace(lost.spelling, "")
    assert template.difference(original, without)
    assert template.difference(original, original + ALWAYS[syntax].replace("text", "other"))


@pytest.mark.parametrize("syntax", LIBRARIES)
@given(row=rows, quoted=cells)
def test_escaped_text_renders_as_itself(syntax, row, quoted):
    original = ALWAYS[syntax]
    template = bind(chat_prompts(original), read_table([row]), Settings(template=syntax))
    quoted = quoted.replace("\r", "")  # Jinja makes every line end a line feed
    if (escaped := template.escape(quoted)) is not None:
        rewrite = f"{escaped} {original}"
        assert template.difference(original, rewrite) is None
        assert LIBRARIES[syntax](rewrite, row) == f"{quoted} {LIBRARIES[syntax](original, row)}"
