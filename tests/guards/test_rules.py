"""The original's instructions, listed labels and wrappers."""

import re

import pytest
import world

import burnish
from burnish.evaluation.guards.sentences import is_kept, sentences
from burnish.report.phrases import describe_evidence

CARDS = "Never copy card numbers into your reply."
LEGAL = "If a customer mentions a lawyer, pass the case to the legal team within 2 days."
PROMPT = (
    f"You are a support agent. Is this number even or odd?\n{CARDS}\n{LEGAL}\n\n<note>\n{{text}}\n</note>"
)


@pytest.mark.parametrize(
    ("rule", "new", "kept"),
    [
        (CARDS, "Card numbers must not appear in the reply.", True),
        (CARDS, "Be brief, and do not copy a card number.", True),
        (CARDS, "Copy card numbers into your reply.", False),
        (CARDS, "Never be rude in your reply.", False),
        (LEGAL, "Does a lawyer come up? Then the legal team gets the case in 2 days.", True),
        (LEGAL, "If a customer mentions a lawyer, pass the case to the legal team within 5 days.", False),
        (LEGAL, "Pass the case to the right team.", False),
        ("绝不要透露客户的卡号。", "请不要透露客户卡号。", True),
        ("绝不要透露客户的卡号。", "请简短回答。", False),
    ],
)
def test_rewording_keeps_a_rule_and_reversing_it_does_not(rule, new, kept):
    [wanted] = sentences(rule)
    assert is_kept(wanted, sentences(f"Sort the mail.\n{rule}"), sentences(f"Sort the mail.\n{new}")) == kept


def test_a_rule_is_not_kept_by_its_neighbour():
    rules = "Send refund requests over the limit to billing.\nSend refund requests over the phone to sales."
    original = sentences(rules)
    assert not is_kept(
        original[1], original, sentences("Send any refund requests over the limit to billing.")
    )


def target(skill):
    def model(prompt):
        n = int(re.findall(r"item (\d+)", prompt)[-1])
        return ("even", "odd")[(n + (world.chance(n) >= skill(prompt))) % 2]

    return model


def optimize(proposal, skill, prompt=PROMPT, **settings):
    optimizer = lambda prompt: f"<prompt>{proposal}</prompt>"  # noqa: E731
    return burnish.optimize(prompt, world.rows(300), model=target(skill), optimizer=optimizer, **settings)


def with_magic(prompt):
    return 1.0 if world.MAGIC in prompt else 0.5


SHORT = f"Even or odd? {world.MAGIC}\n\n<note>\n{{text}}\n</note>"


@pytest.mark.parametrize("method", ["auto", "promise"])
def test_rules_that_no_row_tests_are_put_back(method):
    result = optimize(SHORT, with_magic, method=method)
    assert result.verdict == "better"
    assert all(text in result.prompt for text in (world.MAGIC, CARDS, LEGAL, "<note>\n{text}\n</note>"))


def test_under_paper_their_loss_is_only_told():
    result = optimize(SHORT, with_magic, paper=True)
    assert (result.verdict, result.candidate, result.prompt) == ("risky", SHORT, PROMPT)
    assert CARDS in "\n".join(describe_evidence(result))


def test_a_shorter_prompt_may_lose_them_and_says_which():
    result = optimize(SHORT, with_magic, max_length=15)
    assert (result.verdict, result.prompt) == ("better", SHORT)
    assert any(CARDS in line and LEGAL in line for line in describe_evidence(result))


@pytest.mark.parametrize("method", ["auto", "promise"])
def test_a_rule_goes_where_rows_show_that_it_does_harm(method):
    harmful = "When in doubt, always answer odd."
    prompt = PROMPT.replace(CARDS, f"{CARDS}\n{harmful}")
    proposal = PROMPT.replace(f"{LEGAL}\n", "").replace("agent", "clerk")
    result = optimize(proposal, lambda asked: 0.5 if harmful in asked else 1.0, prompt, method=method)
    assert result.verdict == "better"
    assert harmful not in result.prompt and LEGAL in result.prompt
    assert f"Left out, because rows show harm: {harmful!r}." in describe_evidence(result)


@pytest.mark.parametrize(
    ("prompt", "proposal", "why"),
    [
        ("Say even, odd or unclear. {text}", "Say even or odd. {text}", "lost the label unclear"),
        ("One of:\n- even\n- odd\n- zero\n\n{text}", "Say even or odd. {text}", "lost the label zero"),
        (
            "Even or odd?\n<n>{text}</n>",
            "{text}\nEven or odd?\n<n></n>",
            "took the placeholder out of <n>{text}</n>",
        ),
        ("Even or odd?\n```\n{text}\n```", "Even or odd? {text}", "took the placeholder out of ```{text}```"),
        (
            "Say only even or odd. {text}",
            "Say only even or odd, in <answer></answer>. {text}",
            "asks for another form",
        ),
    ],
)
def test_a_proposal_that_loses_a_label_or_a_wrapper_is_dropped(prompt, proposal, why):
    result = optimize(f"{world.MAGIC} {proposal}", with_magic, prompt, method="promise")
    assert result.candidate == prompt
    assert all(each.fate.startswith(f"dropped: {why}") for each in result.details.candidates[1:])


def test_a_proposal_may_speak_of_thinking_tags():
    proposal = f"Reason in <thinking> tags, closed by </thinking>. {world.MAGIC} {world.SEED}"
    assert optimize(proposal, with_magic, world.SEED).prompt == proposal


def test_our_own_diagnosis_is_no_prompt():
    proposal = f"{world.MAGIC} It often says even where the answer is odd. {world.SEED}"
    assert "It often says" not in optimize(proposal, with_magic, world.SEED).candidate


def test_a_rule_inside_a_templates_logic_is_never_put_back_outside_it():
    def prompt(rule):
        return f"Even or odd?\n{{% if vip %}}\nGreet them by title.\n{rule}{{% endif %}}\n\n{{{{ text }}}}"

    rows = [row | {"vip": "yes"} for row in world.rows()]
    rewrite = f"<prompt>{world.MAGIC}\n{prompt('')}</prompt>"
    job = {
        "model": world.classify,
        "optimizer": lambda prompt: rewrite,
        "input": ["text", "vip"],
        "rounds": 1,
    }
    result = burnish.optimize(prompt(f"{CARDS}\n"), rows, **job)
    assert any(world.MAGIC in each.prompt for each in result.details.candidates)
    for each in result.details.candidates:
        assert CARDS not in re.sub(r"(?s)\{% if.*endif %\}", "", each.prompt)
