import pytest

from nmt_cli.text.languages import Languages
from nmt_cli.translation.literals import Literals


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("It costs $19.99, or 18 €.", ["$19.99", "18 €"]),
        ("Run 42.195 km at 30°C for 5% more.", ["42.195 km", "30°C", "5%"]),
        ("The 3rd of 20-year-old men in the 1990s has 2 men.", ["3", "20", "1990", "2"]),
        ("An MP3, (COVID-19) and CO2-free AT&T's 4K.", ["MP3", "COVID-19", "CO2", "AT&T", "4K"]),
        ("Open /home/dog or holiday_photo.jpg!", ["/home/dog", "holiday_photo.jpg"]),
        ("Tell @ada #now :count", ["@ada", "#now", ":count"]),
        ("See [[name]] in [b]bold[/b]", ["[[name]]", "[b]", "[/b]"]),
        ("It says שלום עולם and ★ in 東京.", ["שלום עולם", "★", "東京"]),
        ("The size is < 5 or > 9.", ["<", "5", ">", "9"]),
        ("Add ½ cup of H₂O to 1½ cups, 10² or 10⁻³.", ["½", "H₂O", "1½", "10²", "10⁻³"]),
        ("It is $9.99/month, or 5%/year.", ["$9.99", "5%"]),
        ("Wróblewski is naïve.", ["Wróblewski"]),
        ("The U.S. and/or *well-known* _dogs_ [sic] don't, e.g. run: go.", []),
    ],
)
def test_literals_are_found_whole(trained, text, expected):
    literals = Literals(trained.vocabulary, Languages("en", "de"))
    assert [literal.text for literal in literals.find(text)] == expected


@pytest.mark.parametrize(
    ("source", "language", "translation", "lost"),
    [
        ("37 balloons", "de", "drei Ballons", ["37"]),
        ("37 balloons", "de", "370 Ballons", ["37"]),
        ("37 balloons", "de", "siebenunddreißig Ballons", []),
        ("37 balloons", "ar", "٣٧ بالونا", []),
        ("37 balloons", "zz", "37 x", []),
        ("2 dogs", "de", "Zwei Hunde", []),
        ("2 dogs", "zh", "两只狗", []),
        ("2 dogs and 2 cats", "de", "2 Hunde und Katzen", ["2"]),
        ("3 dogs", "de", "dreizehn Hunde", ["3"]),
        ("the 3rd dog", "fr", "le troisième chien", []),
        ("1 dog", "de", "ein Hund", []),
        ("A dog on May 1.", "de", "Ein Hund im Mai.", ["1"]),
        ("at 5 p.m.", "de", "um 17 Uhr", []),
        ("at 5:30 pm", "de", "um 17.30 Uhr", []),
        ("5 dogs", "de", "17 Hunde", ["5"]),
        ("in the 1990s", "de", "in den 90er Jahren", []),
        ("2,300,115 men", "de", "2 300 115 Männer", []),
        ("3.5 years", "de", "3,5 Jahre", []),
        ("3.5 years", "de", "35 Jahre", ["3.5"]),
        ("call 0768", "de", "ruf 768 an", ["0768"]),
        ("400 thousand", "de", "400.000", []),
        ("1.5 million", "zh", "150万", []),
        ("5 million", "de", "50 Millionen", ["5"]),
        ("$5", "de", "5 Dollar", []),
        ("$5", "de", "5 €", ["$5"]),
        ("40%", "de", "40 Prozent", []),
        ("25 kg", "ru", "25 кг", []),
        ("25 km", "de", "25 Kilometern", []),
        ("25 km", "de", "25 Meilen", ["25 km"]),
        ("100 nM", "de", "100 nm", ["100 nM"]),
        ("an A32", "de", "ein A320", ["A32"]),
        ("CO2 levels", "de", "CO2-Werte", []),
        ("Wróblewski runs", "de", "Wroblewski rennt", ["Wróblewski"]),
        ("Wróblewski runs", "ru", "Врублевский бежит", []),
    ],
)
def test_a_literal_is_lost_unless_it_has_a_rightful_form(
    trained, source, language, translation, lost
):
    literals = Literals(trained.vocabulary, Languages("en", language))
    found = literals.lost(literals.find(source), source, translation)
    assert [literal.text for literal in found] == lost


def test_a_number_is_invented_unless_the_source_has_it_in_digits_or_words(trained):
    literals = Literals(trained.vocabulary, Languages("en", "de"))
    assert literals.invented_numbers("Twelve men, 7 dogs", "12 Männer, 7 Hunde, 9 Katzen") == ["9"]
