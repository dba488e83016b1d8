"""Replies as models write them. Each has the answer that a careful reader would take from it, or none."""

import asyncio
import json
import string
from collections import Counter
from fractions import Fraction

import pytest
from hypothesis import given
from hypothesis import strategies as st
from recording import evaluated, refusal

import burnish
from burnish.core.rows import Row
from burnish.scoring.answers.choices import read_choice
from burnish.scoring.answers.form import find_form
from burnish.scoring.answers.labels import LabelReader
from burnish.scoring.answers.quantities import read_number
from burnish.scoring.metrics.selection import make_metric
from burnish.task.settings import Settings

MOODS = ["positive", "negative", "neutral"]
DESKS = ["returns", "delivery", "login", "payments"]


def graded(metric, target, reply, prompt=None, others=(), question="Q"):
    rows = [Row(number, question, each, {}) for number, each in enumerate([target, *others], 1)]
    scorer = make_metric(metric, rows, rows, Settings(prompt=prompt))
    return scorer.grade(scorer.expect(rows[0]), reply)


@pytest.mark.parametrize(
    ("labels", "reply", "answer"),
    [
        (MOODS, "**Positive**\n\nAt first the tone is negative, and then it lifts.", "positive"),
        (MOODS, "Though the first sentiment is negative, she is won over.\n\n**Positive**", "positive"),
        (MOODS, "It has negative words early on.\n\nPositive", "positive"),
        (MOODS, "While the first sentiment is negative, she is won over.", None),
        (MOODS, "It starts positive but sours.", None),
        (MOODS, "The writer conveys a clearly negative outlook.", "negative"),
        (MOODS, "Positive\n\nNegative", None),
        (MOODS, "Sentiment: positive\nSentiment: negative", None),
        (MOODS, "Positive. Actually, on reflection it is negative.", "negative"),
        (MOODS, "Mixed\n\nPart of it is positive.", None),
        (MOODS, "Sentiment: mixed\nPart of it is positive.", None),
        (MOODS, "## Sentiment\nNeutral\n\n## Notes\nNothing in it is negative.", "neutral"),
        (MOODS, "I cannot tell whether it is negative.", None),
        (MOODS, '{"mood": "neutral", "reason": "It is neither posi', "neutral"),
        (MOODS, "{'first_guess': 'positive', 'label': 'neutral'}", "neutral"),
        (DESKS, "**Category:** Returns\n**Problem type:** Delivery box was crushed", "returns"),
        (DESKS, "**Desk:** Payments\n\n**Reason:** Login.", "payments"),
        (DESKS, "Reason: it is about login.\nQueue: payments", "payments"),
        (DESKS, '```json\n{"desk": "returns", "why": "It is not about delivery."}\n```', "returns"),
        (DESKS, "<analysis>Category: login</analysis>\n<queue>returns</queue>", "returns"),
        (DESKS, "<category>returns</category><reasoning>Or delivery.</reasoning>", "returns"),
        (DESKS, "Category: returns\nSecondary category: delivery", "returns"),
        (DESKS, "Returns: the delivery was damaged.", "returns"),
        (DESKS, "- Tone: cross\n- Topic: a parcel\n\nThis is one for **delivery**.", "delivery"),
        (DESKS, "- Topic: login, at first\n- Wish: money back\n\nreturns", "returns"),
        (DESKS, "Returns (delivery came broken)", "returns"),
        (DESKS, "| Category | returns |\n| Note | login |", "returns"),
        (MOODS, "It is anything but positive.", None),
        (DESKS, "Please tell me your login.", None),
        (DESKS, "The delivery van was late.", None),
        (["fraud", "not fraud"], "It does not seem to be fraud.", "not fraud"),
        (["fraud", "not fraud"], "This is **not** fraud.", "not fraud"),
        (["fraud", "not fraud"], "I cannot rule out fraud.", None),
        (["fair", "unfair"], "That would not be considered fair.", "unfair"),
        (["fair", "unfair", "unknown"], "That would not be considered fair.", None),
        (["찬성", "반대"], "반대입니다.", "반대"),
        (["찬성", "반대"], "찬성이 아닙니다.", None),
        (["gut", "schlecht"], "Das Essen war nicht gut, sondern schlecht.", "schlecht"),
        (["bon", "mauvais"], "Ce n'est pas bon.", None),
        (["bueno", "malo"], "No es bueno, sino malo.", "malo"),
        (["card_lost", "card_late"], "card\\_lost", "card_lost"),
    ],
)
def test_a_label(labels, reply, answer):
    assert LabelReader(labels).read(reply) == answer


@pytest.mark.parametrize(
    ("prompt", "reply", "answer"),
    [
        ("Put it in <queue> tags.", "Answer: login. No, <queue>returns</queue>", "returns"),
        ("Put it in <queue> tags.", "<queue>\nreturns", "returns"),
        ('Reply as {"queue": "..."}', '{"category": "login", "queue": "returns"}', "returns"),
        ('End with "Queue: NAME".', "Queue: returns\nIt could become a case for payments.", "returns"),
        ("<ticket>{text}</ticket>", "<ticket>login</ticket>\nIt is about returns.", "returns"),
        ('Reply as {"reason": "..."}', '{"reason": "returns"}', "returns"),
        ("Put it in <category> tags.", "It is login. <category>sales</category>", None),
        ('Reply as {"from": "...", "to": "..."}', '{"from": "login", "to": "returns"}', None),
    ],
)
def test_the_form_that_the_prompt_asks_for_comes_first(prompt, reply, answer):
    assert LabelReader(DESKS, find_form(prompt)).read(reply) == answer


def test_the_targets_name_or_a_schema_picks_among_fields():
    reply = '{"urgent": "yes", "spam": "no"}'
    rows = [{"text": f"t{n}", "spam": "no" if n else "yes"} for n in range(4)]
    assert evaluated("{text}", rows, reply)[0].score == 0.75
    form = find_form("", {"properties": {"urgent": {"type": "string"}}})
    assert LabelReader(["yes", "no"], form).read(reply) == "yes"


@pytest.mark.parametrize(
    "reply",
    [
        "<|channel|>analysis<|message|>Answer: login<|end|><|channel|>final<|message|>returns",
        "analysisMaybe the answer is login.assistantfinalreturns",
        "[THINK]Answer: login[/THINK]returns",
        "◁think▷Answer: login◁/think▷returns",
        "<|begin_of_thought|>Answer: login<|end_of_thought|><|begin_of_solution|>returns<|end_of_solution|>",
        "<scratchpad>The answer is login.</scratchpad>\nreturns",
    ],
)
def test_thinking_is_not_the_answer(reply):
    assert LabelReader(DESKS).read(reply) == "returns"
    assert graded("exact", "returns", reply).value == 1


@pytest.mark.parametrize("reply", ["<|channel|>analysis<|message|>It is login.", "[THINK]It is login."])
def test_thinking_that_never_ends_holds_no_answer(reply):
    assert graded("contains", "login", reply).value == 0


@pytest.mark.parametrize(
    ("reply", "value"),
    [
        ("**Final answer:** He baked **96** rolls in 3 days.", 96),
        ("He has 96 rolls after 3 days.", 96),
        ("So y = **12**.\n\n**Check:** 12 × 5 = 60", 12),
        ("There are 31 left. (5 × 7 − 4)", 31),
        ("It costs $45. This is because each of them costs $7.50.", 45),
        ('{"total": 17, "confidence": 0.8}', 17),
        ("Answer: 17\nConfidence: 90%", 17),
        ("Apples: 5\nSo there are 12 in all.", 12),
        ("Total: 35\nWithout the broken ones, 31 remain.", 31),
        ("That makes 48. We can verify that 48 / 6 = 8.", 48),
        ("I cannot say from only 2 readings.", None),
        ("Answer: 4, 5, 6", None),
        ("The answer is 4, or maybe 5.", None),
        ("Answer: one of them", None),
        ("5 × 7 = 35\n\nThe result is", 35),
        ("First 5 × 7 = 35. Then we take away", None),
        ("The answer is –8.", -8),
        ("The answer is minus 8.", -8),
        ("Le résultat est 2,75.", 2.75),
        ("Die Antwort ist 1.250.", 1250),
        ("The answer is 1.250.", 1.25),
        ("1.234,5", 1234.5),
        ("1 234,5", 1234.5),
        ("1'234.50", 1234.5),
        ("12,34,567", 1234567),
        ("٤٢", 42),
        ("Roughly 2.5 billion.", 2_500_000_000),
        ("1,5 Millionen", 1_500_000),
        ("$3.2M", 3_200_000),
        ("答案是3万。", 30_000),
        ("答案：四十二", 42),
        ("Forty-two", 42),
        ("quatre-vingt-dix", 90),
        ("There are twelve apples.", 12),
        ("No one knows.", None),
        ("two and a half", None),
        (r"\boxed{3.4 \times 10^3}", 3400),
        ("It is 3.4 × 10⁻² grams.", Fraction(34, 1000)),
        (r"\boxed{\sqrt{16}}", 4),
        ("Answer: 2^10", 1024),
        (r"\boxed{2\frac{1}{2}}", 2.5),
        (r"\boxed{12 \text{ cm}}", 12),
        (r"\boxed{45^\circ}", 45),
        (r"\[ 6 \times 7 = \boxed{42} \]", 42),
        ("Answer: 3x", None),
        (r"\boxed{x + 3}", None),
        (r"\boxed{\log 100}", None),
        (r"\boxed{3} or \boxed{4}", None),
        (r"\boxed{9^{9^{9^{9}}}}", None),
        ("It is between 3 and 4.", None),
        ("3-4", None),
        ("At 3:30.", None),
        ("It is not 5.", None),
        ("More than 5.", None),
        ("Answer: unknown\n\nThere are 3 cases.", None),
    ],
)
def test_a_number(reply, value):
    number = read_number(reply)
    assert (number and number.value) == value


@pytest.mark.parametrize(
    ("target", "reply", "value"),
    [
        ("3", r"\boxed{3\sqrt{5}}", 0),
        ("5", r"\boxed{3\sqrt{5}}", 0),
        ("2", "It is 2π.", 0),
        ("6.28", r"The answer is $2\pi$.", 1),
        ("25", "Answer: √25", 0),
        ("2", r"\boxed{\frac{\sqrt{3}}{2}}", 0),
        ("3", "The answer is 3 hundred.", 0),
    ],
)
def test_a_part_of_an_expression_is_not_credited(target, reply, value):
    assert graded("number", target, reply).value == value


OPTIONS = {"A": "Oslo", "B": "Riga", "C": "Bern", "D": "Rome"}


@pytest.mark.parametrize(
    ("reply", "answer"),
    [
        ("**C**\n\nIf it asked about Norway, the answer would be A.", "C"),
        ("A. Oslo - no\nB. Riga - no\nC. Bern - yes\nD. Rome - no\n\n**C**", "C"),
        ("A. Oslo\nB. Riga\nC. Bern\nD. Rome\n\nC", "C"),
        ("The options are:\n\nA. Oslo\n\nB. Riga", None),
        ("Option A is tempting. <final_answer>\nC\n</final_answer>", "C"),
        ("Option A is tempting, but", None),
        ("A. Oslo is incorrect, as it lies in Norway.", None),
        ("Answer: B. Bern", None),
        ("Die korrekte Antwort lautet C.", "C"),
        ("Nur eine liegt dort.\nAntwort: C", "C"),
        ("Réponse : C", "C"),
        ("La respuesta correcta es la C.", "C"),
        ("Ответ: C", "C"),
        ("정답은 C입니다.", "C"),
        ("Jawaban: C", "C"),
        ("Richtig ist C.", "C"),
        ("The answer is Bern.", "C"),
        ("It is not Bern.", None),
        ("Maybe A or C.", None),
        ("- A: in Norway\n- B: in Latvia\n- C: in the Alps\n\nSo C.", "C"),
        (
            "Let us go by way of a map, one at a time, from the top of it to the end, and so first to Oslo",
            None,
        ),
    ],
)
def test_a_choice(reply, answer):
    assert read_choice(reply, "ABCD", OPTIONS) == answer


@pytest.mark.parametrize(
    ("target", "reply", "value"),
    [
        ("Bern", "The answer is Bern.", 1),
        ("St. Gallen", "The answer is St. Gallen. It lies in the east.", 1),
        ("Bern", "The answer is not Bern.", 0),
        ("Bern", "The answer is Bern or Basel.", 0),
        ("Bern", "The capital of Switzerland is Bern.", 1),
        ("Bern", "Bern is the capital of Switzerland.", 1),
        ("Bern", "The capital of Austria is Bern.", 0),
        ("Bern", "Bern (Switzerland)", 1),
        ("Bern", "Bern (or Basel)", 0),
        ("Bern", "Most would say **Bern**, on the Aare.", 1),
        ("Bern", "It is not **Bern**.", 0),
        ("Bern", "Bern\n\nIt has been the seat of government since 1848.", 1),
        ("Bern", "Bern\nBasel", 0),
        ("Bern", '{"capital": "Bern", "confidence": 1}', 1),
        ("Bern", "<result>Bern</result>", 1),
        ("[0,2)", r"So it is $\boxed{\left[0, 2\right)}$.", 1),
        ("x/2", r"\boxed{\dfrac{x}{2}}", 1),
        ("7b", r"\boxed{7b}, so not \boxed{7c}", 0),
    ],
)
def test_an_exact_answer(target, reply, value):
    assert graded("exact", target, reply, question="What is the capital of Switzerland?").value == value


def test_a_sentence_that_repeats_the_question_leaves_the_answer():
    assert (
        graded("exact", "Jane Austen", "Jane Austen wrote the book Emma.", question="Who wrote Emma?").value
        == 1
    )
    assert (
        graded("exact", "Jane Austen", "Jane Austen never wrote Emma.", question="Who wrote Emma?").value == 0
    )


def squad_f1(reply, target):
    def tokens(text):
        kept = "".join(character for character in text.lower() if character not in string.punctuation)
        return [word for word in kept.split() if word not in ("a", "an", "the")]

    given, wanted = tokens(reply), tokens(target)
    if not (given and wanted):
        return float(given == wanted)
    shared = (Counter(given) & Counter(wanted)).total()
    precision, recall = shared / len(given), shared / len(wanted)
    return 2 * precision * recall / (precision + recall) if shared else 0


phrases = st.lists(
    st.sampled_from(["The", "a", "U.K.", "uk", "2,500", "2500", "well-known", "it's", "(red)", "red", "1.5"]),
    min_size=1,
    max_size=6,
).map(" ".join)


@given(phrases, phrases)
def test_f1_is_squads(reply, target):
    assert graded("f1", target, reply).value == pytest.approx(squad_f1(reply, target))


@pytest.mark.parametrize(
    ("target", "reply", "value"),
    [
        ('["login", "returns"]', "Returns, login.", 1),
        ("login; returns", '```json\n["returns", "login"]\n```', 1),
        ("['login', 'returns']", "- Login: they are locked out\n- Returns: not for delivery", 1),
        ("login|returns", '{"topics": ["returns", "login"], "reason": "no delivery"}', 1),
        ("login, returns", "login\nreturns", 1),
        ("login, returns", "Labels:\n1. login\n2. returns\n\nDelivery is not at issue.", 1),
        ("login, returns", "It is about login and returns, but not delivery.", 1),
        ("login, returns", '{"login": true, "returns": true, "delivery": false}', 1),
        ("login, returns", "login: yes\nreturns: yes\ndelivery: no", 1),
        ("login, returns", "login", 2 / 3),
        ("login", "login, sales", 2 / 3),
        ("login", "login, returns, delivery", 1 / 2),
        ("[]", "None", 1),
        (None, "[]", 1),
        ("[]", "login", 0),
        ("login", '{"returns": [],\n"delivery": [],\n"login', 0),
        ("login", '{\n  "returns": [],\n  "login', 0),
        ("login", '{"returns": [], "login": ["locked out"]}', 1),
        ("[]", '{\n"wish": "unclear"\n}', 0),
        ("[]", "I could not say.", 0),
    ],
)
def test_a_set_of_labels(target, reply, value):
    assert graded("set", target, reply, others=DESKS).value == pytest.approx(value)


ITEMS = [{"sku": f"K{number}", "count": number} for number in range(6)]
CALL = [{"dim": {"level": [30], "room": ["hall", ""]}}]


@pytest.mark.parametrize(
    ("target", "reply", "value"),
    [
        (ITEMS, ITEMS[1:], 5 / 6),
        (ITEMS, ITEMS[:-1], 5 / 6),
        (ITEMS, ITEMS[::-1], 1),
        (ITEMS[:2], [{"sku": "K1", "count": 9}, {"sku": "K0", "count": 9}], 1 / 2),
        ({"tags": ["x", "y"]}, {"tags": ["Y", "x"]}, 1),
        ({"tags": ["x", "y"]}, {"tags": ["x", "x", "y"]}, 2 / 3),
        ({"tags": ["x", "y"]}, {"tags": "x"}, 0),
        ({"town": {"$any": ["Wien", "Vienna"]}}, {"town": "vienna"}, 1),
        ({"town": {"$any": ["Wien", "Vienna"]}}, {}, 0),
        (CALL, [{"dim": {"level": 30}}], 1),
        (CALL, [{"dim": {"level": 30, "room": "hall"}}], 1),
        (CALL, [{"dim": {"level": 30, "room": "den"}}], 1 / 2),
    ],
)
def test_json_by_best_fit(target, reply, value):
    assert graded("json", json.dumps(target), json.dumps(reply)).value == pytest.approx(value)


def test_a_list_means_accepted_values_where_the_prompt_asks_for_one():
    assert graded("json", '{"town": ["Wien", "Vienna"]}', '{"town": "Wien"}', 'As {"town": "..."}').value == 1


def test_a_citation_is_not_the_list():
    assert graded("json", '["p"]', '```json\n["p"]\n```\nSee [2]').value == 1
    assert graded("json", '["p"]', 'It is ["p"], says [2]').value == 1


PAIRS = [[first, second] for first in DESKS for second in DESKS if first < second]


@pytest.mark.parametrize(
    ("column", "targets", "metric"),
    [
        ("label", [f"area {number % 90}x" for number in range(100)], "label"),
        ("answer", [f"area_{number % 300}" for number in range(900)], "label"),
        ("mark", list("ABCDF") * 4, "label"),
        ("grade", list("ABC") * 4, "label"),
        ("answer", list("ABCD"), "choice"),
        ("desks", PAIRS, "set"),
        ("desks", [*DESKS, *map(", ".join, PAIRS)], "set"),
        ("tags", [["x", "y"], ["z"]], "set"),
        ("answer", ["Lyon, France", "Nice, France", "Graz, Austria"], "exact"),
        ("answers", [["UK", "Britain"], ["US"]], "exact"),
        ("answer", [ITEMS, []], "json"),
    ],
)
def test_the_metric_that_is_inferred(column, targets, metric):
    rows = [{"text": f"t{number}", column: target} for number, target in enumerate(targets)]
    assert evaluated("{text}", rows)[0].metric == metric


def test_a_list_that_could_mean_all_or_any_is_asked_about():
    rows = [{"dish": "Pesto", "allergens": ["nuts", "milk"]}, {"dish": "Toast", "allergens": ["wheat"]}]
    assert "--metric set" in refusal("{dish}", rows)


def test_a_stray_full_stop_makes_no_new_label():
    rows = [
        {"text": f"t{n}", "label": label} for n, label in enumerate(["login.", "login", "login", "sales"])
    ]
    assert evaluated("{text}", rows, "login")[0].score == 0.75


def test_unreadable_replies_are_told_of_before_most_calls_are_made():
    calls, told = [], []

    async def model(messages):
        calls.append(messages)
        await asyncio.sleep(0)  # as any real call lets the others go on
        return "That depends on many things."

    def listen(event):
        if "no answer" in getattr(event, "text", ""):
            told.append((len(calls), event.text))

    rows = [{"text": f"t{number}", "label": DESKS[number % 4]} for number in range(400)]
    assert burnish.evaluate("{text}", rows, model=model, on_event=listen).no_answer == 400
    [(calls_so_far, text)] = told
    assert calls_so_far < 100 and "12 of the first 12" in text and "depends on many things" in text

    told.clear()
    burnish.evaluate("{text}", rows, model=lambda messages: "login", on_event=listen)
    assert not told
