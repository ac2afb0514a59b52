import numpy as np
import pytest
from sklearn.metrics import f1_score

from earwitness.base.errors import InputError
from earwitness.metrics import accuracy, macro_f1, true_negative_rate, true_positive_rate

TRUTH = ["spoof"] * 4 + ["bonafide"] * 2
SAID = ["spoof", "spoof", "bonafide", None, "bonafide", None]


def test_an_unreadable_answer_is_wrong_and_accuses_no_class():
    assert accuracy(TRUTH, SAID) == 0.5
    assert macro_f1(TRUTH, SAID, classes=["bonafide", "spoof"]) == pytest.approx((2 / 3 + 0.5) / 2)


def test_macro_f1_agrees_with_scikit_learn():
    truth, said = np.random.default_rng(0).integers([[3], [5]], size=(2, 300))
    classes = [0, 1, 2, 3, 9]
    expected = f1_score(truth, said, labels=classes, average="macro", zero_division=0)
    assert macro_f1(truth, said, classes=classes) == pytest.approx(expected)


def test_the_rates_swap_with_the_positive_class():
    said = ["spoof", "spoof", "spoof", None, "bonafide", None]
    assert true_positive_rate(TRUTH, said, positive="spoof") == 0.75
    assert true_negative_rate(TRUTH, said, positive="spoof") == 0.5
    assert true_positive_rate(TRUTH, said, positive="bonafide") == 0.5
    assert true_negative_rate(TRUTH, said, positive="bonafide") == 0.75


def test_a_rate_of_an_absent_class_is_undefined():
    assert true_positive_rate(["bonafide"], ["spoof"], positive="spoof") is None
    assert true_negative_rate(["spoof"], ["spoof"], positive="spoof") is None


@pytest.mark.parametrize(
    ("truth", "said", "message"),
    [
        ("", "", "at least one"),
        ("a", "ab", "2 predictions"),
        ([None], [None], "None"),
        ("c", "a", "'c'"),
    ],
)
def test_bad_labels_are_refused(truth, said, message):
    with pytest.raises(InputError, match=message):
        macro_f1(truth, said, classes="ab")
