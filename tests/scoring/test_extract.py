import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from burnish.scoring.answers.choices import read_choice, read_options, target_letters
from burnish.scoring.answers.extract import read_json, words
from burnish.scoring.answers.labels import LabelReader
from burnish.scoring.answers.quantities import read_number

TEN = "ABCDEFGHIJ"


@pytest.mark.parametrize(
    "output",
    [
        *("Answer: **C**", "Answer: $C$", "Answer: (C)", r"\boxed{C}", "C. 12", "**Answer:** C", "c", "(c)"),
        *("**Answer**: C", r"$\boxed{\text{C}}$", '{"answer": "C"}', "<answer>C</answer>", "Answer:\nC) 12"),
        *("The correct option is [C].", "The answer is option C", "Answer: `C`", "Answer: _C_", "Option C"),
    ],
)
def test_decorated_letters(output):
    assert read_choice(output, TEN) == "C"


@pytest.mark.parametrize(
    "output",
    [
        "Answer: Cannot tell",
        "Answer: C++",
        "Answer: B-cells",
        "Could be anything",
        "Answer: I'm unsure",
        "e.g. so",
    ],
)
def test_letters_are_not_picked_out_of_words(output):
    assert read_choice(output, TEN) is None


@pytest.mark.parametrize(
    ("output", "answer"),
    [
        ("The answer is D. A quick check shows I was right.", "D"),
        ("Answer: I think it's B", "B"),
        ("Answer: B, I think", "B"),
        ("Answer: B, a prime", "B"),
        ("A quick check shows that (C) is correct.", "C"),
        ("The answer is a matter of taste.", None),
        ("I do not know.", None),
        ("Answer: A because it is even", "A"),
        ("Answer: I", "I"),
        ("A is wrong, so I choose B.", "B"),
    ],
)
def test_a_and_i_in_prose(output, answer):
    assert read_choice(output, TEN) == answer


@pytest.mark.parametrize(
    "output",
    [
        "Answer: A\nOops. Answer: c",
        "A. No, wait: the answer is C.",
        "<think>Answer: A</think>C",
        "Answer: C\nThat answer is a safe one.",
        "Answer: C\n\nQuestion: What is 2+2?\nAnswer: A",
    ],
)
def test_the_last_answer_to_the_question_wins(output):
    assert read_choice(output, TEN) == "C"


@pytest.mark.parametrize(
    ("output", "answer"),
    [
        ("答案：B、D", "B,D"),
        ("我選擇 C", "C"),
        ("Answer: A, B, and D", "A,B,D"),
        ("答案：Ｃ", "C"),
        ("正确答案是（C）。", "C"),
        ("故选C。", "C"),
        ("答案为BD", "B,D"),
        ("Answer: (D) and (B)", "B,D"),
    ],
)
def test_cjk_punctuation_and_lists(output, answer):
    assert read_choice(output, TEN) == answer


QUESTION = "Which helps sight?\nA. Vitamin C\nB. A carrot\nC. Iron\nD. A and B\nAnswer:"


@pytest.mark.parametrize(
    ("output", "answer"),
    [
        ("Vitamin C", "A"),
        ("Answer: A carrot", "B"),
        ("I would say that iron helps most.", "C"),
        ("D. A and B", "D"),
        ("Answer: A or B", None),
        ("Answer: Z", None),
        ("A. Vitamin C\nB. A carrot\nC. Iron", None),
        ("A. Vitamin C\nB. A carrot\nC. Iron\n\nThe answer is B.", "B"),
        ("C. Iron\n\nWhy:\nA. No.\nB. No.", "C"),
        ("Let me think about it.\n\nB", "B"),
        ("The answer is not A.", None),
        ("<think>Answer: A", None),
    ],
)
def test_choice_with_options(output, answer):
    assert read_choice(output, "ABCD", read_options(QUESTION)) == answer


@pytest.mark.parametrize(
    "question",
    [
        "Q?\nA. x y\nB. z\nAnswer:",
        "Q? (a) x y (b) z",
        "Plan A. Q?\nA) x y\nB) z",
        "Q?\n(A)x y\n(B)z",
        "A: x y, B: z",
    ],
)
def test_options_are_read_from_the_question(question):
    assert read_options(question) == {"A": "x y", "B": "z"}


@pytest.mark.parametrize("second", ["Vitamin C", "Vitamin C.", "Plan A.", "C. elegans"])
def test_a_letter_in_an_options_text_heads_no_option(second):
    assert read_options(f"Q?\nA. x\nB. {second}\nC. z") == {"A": "x", "B": second, "C": "z"}


def test_target_letters():
    targets = ["b", "(B)", "D, A", "AD", '["A", "D"]', "B. Paris", "BAD", "Paris"]
    assert list(map(target_letters, targets)) == ["B", "B", "A,D", "A,D", "A,D", "B", None, None]


SUPPORT = ["billing", "shipping", "card_lost", "other"]
MOODS = ["very negative", "negative", "neutral", "positive", "very positive"]
NEWS = ["World", "Sports", "Business", "Sci/Tech"]
STARS = list("12345")


@pytest.mark.parametrize(
    ("labels", "output", "answer"),
    [
        (MOODS, "Very Positive.", "very positive"),
        (MOODS, "The sentiment is very negative, though the end is positive.", "very negative"),
        (MOODS, "It is not very positive.", None),
        (MOODS, "Positively awful", None),
        (MOODS, "Positive: 10%\nNegative: 90%", None),
        (MOODS, "Positive? No. Answer: negative", "negative"),
        (["spam", "not spam"], "This is not spam.", "not spam"),
        (["spam", "not_spam"], "Not spam", "not_spam"),
        (["spam", "ham"], "This isn't spam", None),
        (["subjective", "objective"], "It's subjective", "subjective"),
        (SUPPORT, "not billing but shipping", "shipping"),
        (SUPPORT, "Shipping, not billing.", "shipping"),
        (SUPPORT, "Billing is not the problem; shipping is.", "shipping"),
        (SUPPORT, "Billing. The customer also mentions shipping.", "billing"),
        (SUPPORT, "Billing\nShipping was fine.", "billing"),
        (SUPPORT, "Shipping was fine.\n**Category:** Billing\nThere is no other issue.", "billing"),
        (SUPPORT, "Of billing, shipping and other, I pick shipping", "shipping"),
        (SUPPORT, '{"reason": "shipping was fine", "category": "billing"}', "billing"),
        (SUPPORT, "Department: billing\nThe shipping was fine.", "billing"),
        (SUPPORT, "Card lost", "card_lost"),
        (SUPPORT, "billing, shipping, other", None),
        (SUPPORT, "billing shipping other", None),
        (SUPPORT, "Answer: billing or shipping", None),
        (SUPPORT, "1. Billing\n2. Shipping\n3. Other", None),
        (SUPPORT, "- billing: about money\n- shipping: about parcels", None),
        (SUPPORT, "It could be billing. It could be shipping.", None),
        (SUPPORT, "<think>billing</think>shipping", "shipping"),
        (NEWS, "The topic is Sports, as it covers the World Cup.", "Sports"),
        (NEWS, "This article about the world economy is classified as business.", "Business"),
        (NEWS, "Sports\n\nText: Shares fell.\nCategory: Business", "Sports"),
        (NEWS, "sci-tech", "Sci/Tech"),
        (["yes", "no"], "There is no doubt about it, yes", "yes"),
        (["yes", "no"], "No it is not.", "no"),
        (["C", "C++", "C#"], "It is written in C++.", "C++"),
        (["A", "A-", "A+"], "Grade: A-", "A-"),
        (["👍", "👎"], "I say 👎", "👎"),
        (["正面", "负面"], "这不是正面的，而是负面的。", "负面"),
        (["正面", "负面"], "正面或负面", None),
        (["café", "thé"], "CAFE\u0301!", "café"),
        (STARS, "4/5", "4"),
        (STARS, "On a scale of 1 to 5, I give it 4 out of 5.", "4"),
        (STARS, "4.0", "4"),
        (STARS, "4.5", None),
        (STARS, "Made in 2024", None),
        (STARS, "1, 2, 3, 4, 5", None),
        (["-1", "0", "1"], "Score: -1", "-1"),
        (["0", "1"], "Score: -1", None),
    ],
)
def test_label(labels, output, answer):
    assert LabelReader(labels).read(output) == answer


@pytest.mark.parametrize(
    ("output", "value"),
    [
        ("3 apples and 4 pears make 7.", 7),
        ("It costs $1,234.50.", 1234.5),
        ("-$5", -5),
        ("−3", -3),
        ("10-3", None),
        ("The answer is 42, found in 3 steps.", 42),
        ("Answer: 3 + 4 = 7", 7),
        ("Answer: -7 (since 3 - 10 = -7)", -7),
        ("Answer: 12 (3 * 4 = 12, or 1 dozen)", 12),
        ("Answer: 12 (12 * 2 = 24)", 12),
        ("Answer: 2 * (3 + 4) = 14", 14),
        ("6 * 7\n#### 42\nDone in 2 steps", 42),
        (r"So $\boxed{\frac{3}{4}}$ of 8", 0.75),
        (r"\boxed{1{,}000}", 1000),
        ("2 1/2 cups", 2.5),
        ("2½", 2.5),
        (".5", 0.5),
        ("1e3", 1000),
        ("24 m^2", 24),
        ("5 kg of CO2", 5),
        ("答案是４２。", 42),
        ("42\n\nThat is 6 times 7.", 42),
        ("Answer: 3 or 4", None),
        ("no idea", None),
    ],
)
def test_number(output, value):
    number = read_number(output)
    assert (number and number.value) == value


@pytest.mark.parametrize(
    "output",
    [
        'Sure {see [1]}: {"a": "}"} Hope it helps.',
        '```json\n{"a": "}"}\n```\nThe form is {"a": "..."}.',
        '<think>{"a": 1}</think>{"a": "}"}',
        '{"a": oops} I mean {"a": "}"}',
    ],
)
def test_json_is_found(output):
    assert read_json(output, dict) == ({"a": "}"}, '{"a": "}"}')


def test_words_keep_what_tells_answers_apart():
    assert words("C++ at -5, 3.14 北京 किताब") == ["c++", "at", "-5", "3.14", "北", "京", "किताब"]


PIECES = [
    "Answer:",
    " ",
    "\n",
    "A",
    "b",
    ".",
    "(",
    ")",
    "1",
    "/",
    "0",
    "-",
    "e",
    "{",
    "[",
    '"',
    "ß",
    "İ",
    "不",
    "*",
]


@settings(max_examples=150, deadline=None, database=None, derandomize=True)
@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2), max_size=20).map("".join))
def test_any_text_can_be_read(text):
    assert LabelReader(STARS).read(text) in (None, *STARS)
    assert set(read_choice(text, "ABCD", read_options(text)) or "") <= set(TEN + ",")
    assert (number := read_number(text)) is None or number.equals(number)
