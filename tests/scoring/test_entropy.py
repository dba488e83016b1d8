import math

import numpy as np
import pytest

from burnish.core.errors import BurnishError, InputError
from burnish.scoring.entropy import (
    entailment,
    entropy_and_groups,
    graded,
    lexical_diversity,
    semantic_entropy,
)
from burnish.scoring.entropy.conflicts import conflicts
from burnish.scoring.entropy.values import take_values

PARAPHRASES = [
    "Water boils at 100 degrees Celsius.",
    "The boiling point of water is 100 degrees Celsius.",
    "At 100 °C, water boils.",
    "Water starts to boil at one hundred degrees Celsius.",
    "100 degrees Celsius is the temperature at which water boils.",
    "Water reaches its boiling point at 100 °C.",
    "Heat water to 100 degrees Celsius and it boils.",
    "Water's boiling point is 100 °C.",
]
REPORT = (
    "We inspected the bridge over several days. The deck shows ordinary wear, and the drains are clear. "
    "The bearings move freely, the cables hold their tension, and the paint is mostly sound. "
) * 4


def answer_groups(answers, **settings):
    return entropy_and_groups(answers, **settings)[1]


def unrelated(texts):
    return np.eye(len(texts))


def blind(texts):
    """An encoder that sees no difference at all."""
    return np.ones((len(texts), 3))


@pytest.mark.parametrize("sizes", [(4, 4), (7, 1), (3, 3, 2), (1,) * 8])
def test_unrelated_groups_give_their_shannon_entropy(sizes):
    answers = [f"word{letter}" for letter, size in zip("abcdefgh", sizes, strict=False) for _ in range(size)]
    expected = -sum(size / 8 * math.log(size / 8, 8) for size in sizes)
    encoder = lambda texts: np.eye(8)[["abcdefgh".index(text[-1]) for text in texts]]  # noqa: E731
    assert semantic_entropy(answers, encoder=encoder) == pytest.approx(expected, abs=1e-4)
    assert answer_groups(answers, encoder=encoder) == [n for n, size in enumerate(sizes) for _ in range(size)]


@pytest.mark.parametrize(
    "answers", [[], ["one"], ["same"] * 8, ["", " ", "\n"], ["Paris", "paris.", " **Paris**\n"]]
)
def test_answers_that_do_not_vary_score_zero(answers):
    assert semantic_entropy(answers, encoder=unrelated) == 0
    assert answer_groups(answers, encoder=unrelated) == [0] * len(answers)


def test_blank_answers_are_one_meaning_of_their_own():
    assert semantic_entropy(["", "red", " ", "red"], encoder=blind) == 0.5
    assert answer_groups(["", "red", " ", "blue"], encoder=unrelated) == [0, 1, 0, 2]


@pytest.mark.parametrize("estimator", ["default", "snn"])
def test_a_given_encoder_is_called_once_with_the_answers_as_given(estimator, monkeypatch):
    monkeypatch.setattr(entailment, "local_cross_encoder", pytest.fail)
    answers, calls = [" It is RED. ", "It is blue\n", "", REPORT], []
    semantic_entropy(answers, estimator=estimator, encoder=lambda t: calls.append(t) or unrelated(t))
    assert [sorted(call) for call in calls] == [sorted(filter(None, answers))]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("yes, it is safe", "no, it is not"),
        ("It is safe to eat.", "It isn't safe to eat."),
        ("The patch works.", "The patch does not work."),
        ("The answer is 42.", "The answer is 43."),
        ("42", "-42"),
        ("It is 3.14", "It is 3.15"),
        ("He is twenty-one.", "He is twenty-two."),
        ("The answer is B.", "The answer is A."),
        ("Of 20 eggs, 5 broke.", "Of 20 eggs, 6 broke."),
        ("She has 9 eggs. So 9 * 2 = 18.", "With 9 eggs at 2 each, the sum = 20."),
        ("这种药是安全的。", "这种药是不安全的。"),
        ("答案是42。", "答案是43。"),
        ("一共有三个。", "一共有五个。"),
        (f"{REPORT}It is safe to cross. {REPORT}", f"{REPORT}It is not safe to cross. {REPORT}"),
        (f"{REPORT}It can bear 30 tons. {REPORT}", f"{REPORT}It can bear 80 tons. {REPORT}"),
    ],
    ids=lambda text: text[-20:],
)
def test_one_value_or_one_not_counts_even_if_the_encoder_misses_it(first, second):
    assert semantic_entropy([first, second] * 4, encoder=blind) > 0.2
    assert answer_groups([first, second], encoder=blind) == [0, 1]


@pytest.mark.parametrize(
    ("first", "second"),
    [
        ("It costs 1,000 dollars.", "It costs 1000.00 dollars."),
        ("There are three.", "There are 3."),
        ("一共有十二个。", "一共有12个。"),
        ("I do not like it.", "I hate it."),
        ("It cannot fly.", "It can't fly."),
        ("It is not only fast.", "It is fast."),
        ("No-one came.", "Yes, the room stayed empty."),
        ("1. Mix\n2. Bake", "Mix\n3. Bake"),
        ("A law. Enacted in 2008, it helps. Fine.", "A law. In 2020, it grew. Fine."),
        ("It was in 1969.", "It was on 20 July 1969."),
        ("Cats purr. Dogs do not purr.", "Dogs do not purr. Cats purr."),
    ],
)
def test_other_wording_is_no_conflict(first, second):
    assert conflicts([first, second])[0, 1] == 0


@pytest.mark.parametrize(
    ("text", "values"),
    [
        ("three hundred and twenty-one", {"321"}),
        ("two thousand five hundred", {"2500"}),
        ("三百二十一", {"321"}),
        ("二零二四年", {"2024"}),
        ("pages 10-12", {"10", "12"}),
        ("A cat is the one", set()),
    ],
)
def test_values_have_one_spelling(text, values):
    assert take_values(text)[0] == values


def test_snn_measures_how_even_its_clusters_are():
    options = {"estimator": "snn", "encoder": lambda texts: np.eye(3)[["abc".index(t[0]) for t in texts]]}
    even = [f"{letter}{n}" for letter in "abc" for n in range(3)]
    assert answer_groups([*even, ""], **options) == [0, 0, 0, 1, 1, 1, 2, 2, 2, 3]
    assert semantic_entropy(even, **options) == 1
    uneven = -sum(share * math.log(share, 3) for share in (0.3, 0.3, 0.4))
    assert semantic_entropy([*even, "c3"], **options) == pytest.approx(uneven, abs=1e-4)


def test_lexical_diversity():
    assert lexical_diversity(["a b", "A b!"]) == 0
    assert lexical_diversity(["a b", "c d"]) == 1
    assert lexical_diversity(["你好", "你们"]) == pytest.approx(0.8)


@pytest.mark.parametrize(
    ("answers", "options", "message"),
    [
        ("text", {}, "one string"),
        (["a", None], {}, "Answer 2"),
        (["a", "b"], {"estimator": "snm"}, "Did you mean 'snn'"),
    ],
)
def test_bad_input_names_its_cause(answers, options, message):
    with pytest.raises(InputError, match=message):
        semantic_entropy(answers, **options)


@pytest.mark.parametrize("vectors", [np.zeros((2, 3)), np.full((2, 3), np.nan), np.ones((1, 3))])
def test_a_broken_encoder_is_an_error(vectors):
    with pytest.raises(BurnishError, match="The encoder gave"):
        semantic_entropy(["a", "b"], encoder=lambda _: vectors)


def test_a_missing_model_is_an_error(tmp_path, monkeypatch):
    with pytest.raises(BurnishError, match="Cannot load the encoder"):
        semantic_entropy(["a", "b"], encoder=str(tmp_path))
    monkeypatch.setattr(graded, "local_encoder", lambda _: unrelated)
    monkeypatch.setattr(entailment, "MODEL", str(tmp_path))
    with pytest.raises(BurnishError, match="Cannot load the encoder"):
        semantic_entropy(["It is red.", "It is blue."])


@pytest.mark.parametrize(
    "answers",
    [
        ["今天下雨。", "天气很好。"],
        ["La capital de Francia es París.", "París es la capital francesa."],
        ["Die Hauptstadt ist Berlin.", "Berlin ist die Hauptstadt."],
        [REPORT, f"So. {REPORT}"],
    ],
)
def test_the_entailment_model_reads_only_short_english(answers, monkeypatch):
    monkeypatch.setattr(entailment, "local_cross_encoder", pytest.fail)
    near = np.array([[1, 0.5], [0.5, 1]])
    assert (entailment.agreement(answers, near) == near).all()


@pytest.mark.real
@pytest.mark.parametrize(
    ("answers", "low", "high"),
    [
        (PARAPHRASES, 0, 0.15),
        (["yes, it is safe", "no, it is not"] * 4, 0.28, 0.34),
        (["Our team won the game.", "Our team lost the game."] * 4, 0.25, 0.34),
        ([f"The answer is {n}." for n in range(40, 48)], 0.8, 1),
        (["中国的首都是北京。", "北京是中国的首都。", "中国首都在北京。", "北京是中国的首都城市。"], 0, 0.15),
        (["中国的首都是北京。", "我喜欢吃苹果。", "明天可能会下雨。", "这台电脑坏了。"], 0.85, 1),
        ([REPORT, f"Here is the report. {REPORT}"], 0, 0.1),
        (
            [REPORT + "Knead the dough and bake the bread. " * 60, REPORT + "The striker scored. " * 99],
            0.1,
            1,
        ),
        (["🙂", "cut short \ud83d", "?", ""], 0.5, 1),
    ],
)
def test_the_default_on_real_models(answers, low, high):
    assert low <= semantic_entropy(answers) <= high


@pytest.mark.real
def test_order_does_not_matter():
    answers = [*PARAPHRASES[:3], "Ice is cold.", "ice is cold", "", "Water freezes at 0 °C."]
    assert semantic_entropy(answers) == semantic_entropy(answers[::-1])
    assert answer_groups(answers) == [0, 0, 0, 1, 1, 2, 3]
