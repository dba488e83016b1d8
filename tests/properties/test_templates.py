import asyncio

from hypothesis import given
from hypothesis import strategies as st

from burnish.core.messages import Reply
from burnish.core.rows import Row
from burnish.core.traces import Step
from burnish.core.usage import Usage
from burnish.programs.few_shot import FewShotProgram
from burnish.programs.template import TemplateProgram
from burnish.task.chat import chat_prompts
from burnish.task.template import Template

TEMPLATE = Template({"text": "Text", "label": "label"}, {"tone": "{text} dry"}, {"kept"}, "label")
cells = st.lists(st.text(max_size=5) | st.sampled_from(["{text}", "{label}", "{tone}", "{{", "\\1"])).map(
    "".join
)
PLAIN = ['{"n": {"m": [2]}}', "{}", "{kept}", "{a b}", "{text!r}", "} ", "\n", "$ ", "%s", "你好"]
plain = st.sampled_from(PLAIN) | st.text(st.characters(exclude_characters="{}"), max_size=8)
SPELLINGS = {"{text}": "text", "{{text}}": "text", "{ TEXT }": "text", "{tone}": "tone"}


class Echo:
    """A model that says what it was asked, and for which each character is a token."""

    async def __call__(self, messages):
        self.trace = [Step(messages, Reply(messages[0].text), Usage())]
        return messages[0].text

    async def count_tokens(self, messages):
        return len(messages[0].text)


def row(cell, target="⟦answer⟧"):
    return Row(1, cell, target, {"Text": cell, "label": target})


@given(st.lists(plain | st.sampled_from(list(SPELLINGS))), cells)
def test_placeholders_are_filled_in_one_pass_and_all_else_stays(pieces, cell):
    values = {"text": cell, "tone": "{text} dry"}
    expected = "".join(values[SPELLINGS[piece]] if piece in SPELLINGS else piece for piece in pieces)
    assert TEMPLATE.fill("".join(pieces), row(cell).fields) == expected


@given(st.lists(plain).map("".join), st.lists(plain).map("".join), cells.filter(bool))
def test_a_prompt_with_no_placeholder_gets_the_input_after_it(user, system, cell):
    *before, asked = TemplateProgram(TEMPLATE).preview(chat_prompts(user, system), row(cell))
    assert asked.content == (f"{user}\n\n{cell}" if user else cell)
    assert [message.content for message in before] == [system] * bool(system)


@given(plain, plain, st.lists(cells, min_size=1, max_size=5), st.integers(0, 200))
def test_a_few_shot_prompt_drops_whole_shots_and_never_shows_the_answer(header, footer, texts, room):
    shots = [row(f"⟦{number}⟧{text}", f"⟦is {number}⟧") for number, text in enumerate(texts)]
    template = Template(TEMPLATE.columns, {}, {"kept"}, "label")
    prompt = chat_prompts(f"{header}\nQ: {{text}}\nA: {{label}}{footer}")
    program = FewShotProgram(template, shots=shots, context_tokens=room + 1)
    asked = asyncio.run(program(prompt, row("⟦query⟧"), Echo()))
    shown = [f"Q: {shot.input}\nA: {shot.target}" in asked for shot in shots]
    assert shown == sorted(shown) == [shot.target in asked for shot in shots]
    assert asked.startswith(header) and asked.endswith("Q: ⟦query⟧\nA:") and "⟦answer⟧" not in asked
    assert len(asked) <= room or not any(shown)
