import pytest

from nmt_cli.text.numbers import set_apart, with_separators_of


@pytest.mark.parametrize(
    ("number", "is_amount", "target", "expected"),
    [
        ("2,300,115.5", False, "de", "2.300.115,5"),
        ("19.99", True, "de", "19,99"),
        ("3.5", False, "de", "3.5"),
        ("18:45", True, "de", "18:45"),
        ("1,500", False, "zz", "1,500"),
    ],
)
def test_separators_change_only_where_there_is_no_doubt(number, is_amount, target, expected):
    assert with_separators_of(number, "en", target, is_amount) == expected


def test_two_numbers_are_not_left_to_be_read_as_one():
    assert set_apart("171 270 Stimmen", "171 of the 270 votes") == "171, 270 Stimmen"
    assert set_apart("171 270 Stimmen", "171,270 votes") == "171 270 Stimmen"
