import gzip
import lzma
from itertools import chain, pairwise

import pytest
from hypothesis import given
from hypothesis import strategies as st

from nmt_cli.config import EOS
from nmt_cli.data.cleaning import Candidate
from nmt_cli.data.encoding import WordEncoder
from nmt_cli.data.languages import Languages
from nmt_cli.data.text import MAX_LINE_CHARACTERS, normalize, read_lines, write_lines
from nmt_cli.data.vocabulary import learn_vocabulary
from nmt_cli.data.windows import WINDOW_LINES, file_windows, pipe_windows
from nmt_cli.errors import NmtError

LINES = ["Größe", "", "a\rb\u2028c\x0cd\x85e"]
PLAIN = "\n".join(LINES).encode()


@pytest.mark.parametrize(
    ("name", "content", "encoding"),
    [
        ("unix", PLAIN + b"\n", "utf-8"),
        ("windows", b"\xef\xbb\xbf" + PLAIN.replace(b"\n", b"\r\n"), "utf-8"),
        ("unicode", "\r\n".join(LINES).encode("utf-16"), "utf-16"),
        ("a.gz", gzip.compress(PLAIN, mtime=0), "utf-8"),
        ("a.xz", lzma.compress(PLAIN), "utf-8"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_only_lf_ends_a_line(tmp_path, name, content, encoding):
    (tmp_path / name).write_bytes(content)
    assert list(read_lines(tmp_path / name, encoding)) == LINES


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a", b"fine\n" * 5000 + "Maß".encode("cp1252"), "(?s)line 5,001: .*--encoding"),
        ("a", "plain".encode("utf-16-le"), "(?s)line 1: .*--encoding"),
        ("a", b"fine\n" + b"x" * (MAX_LINE_CHARACTERS + 1), "line 2: over 1,000,000"),
        ("a.gz", gzip.compress(PLAIN)[:-9], "Cannot read"),
        ("a.gz", PLAIN, "Cannot read"),
        ("a.zst", PLAIN, "Cannot read"),
    ],
    ids=["cp1252", "utf-16", "long", "cut", "misnamed", "zst"],
)
def test_unreadable_text_is_refused_with_its_place(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(NmtError, match=message):
        list(read_lines(tmp_path / name))


def test_output_is_compressed_as_its_name_says(tmp_path):
    write_lines(tmp_path / "out.gz", LINES)
    assert gzip.decompress((tmp_path / "out.gz").read_bytes()) == PLAIN + b"\n"


def test_normalisation_touches_only_spaces_and_composition():
    assert normalize(" a\tb\r\u2028 c\x85u\u0308 ") == "a b c ü"
    assert normalize("10² ，ﬁ\xa0▁ <s>") == "10² ，ﬁ\xa0▁ <s>"


@given(st.text(st.characters(codec="utf-8") | st.sampled_from("▁ <s>/⁇\ufffd\x1f")))
def test_any_text_round_trips_through_the_vocabulary(trained, text):
    [pieces] = trained.vocabulary.encode([text])
    assert trained.vocabulary.decode(pieces) == normalize(text)
    assert not set(pieces) & set(trained.vocabulary.banned)


@given(st.lists(st.text(st.characters(codec="utf-8") | st.sampled_from("▁ dog")), min_size=2))
def test_encoding_word_by_word_equals_encoding_the_sentence(trained, texts):
    pairs = [Candidate(0, 0, *map(normalize, pair)) for pair in pairwise(texts)]
    found = WordEncoder(trained.vocabulary).encode(pairs)
    expected = [[*ids, EOS] for pair in pairs for ids in trained.vocabulary.encode(pair[2:])]
    assert found.ids.tolist() == list(chain.from_iterable(expected))
    assert found.lengths.ravel().tolist() == list(map(len, expected))


def test_too_small_a_vocabulary_names_the_minimum():
    with pytest.raises(NmtError, match="--vocab-size 264 "):
        learn_vocabulary(["abc cab"], 100, threads=1)
    assert len(learn_vocabulary(["abc cab"], 264, threads=1)) == 264


def test_a_vocabularys_digest_depends_on_its_pieces_alone():
    one, two = (learn_vocabulary(["abc cab"], 270, threads) for threads in (1, 2))
    assert one.digest == two.digest != learn_vocabulary(["abc bac"], 270, 1).digest


@pytest.mark.parametrize("pair", [("en", "de"), ("en", "zh-CN"), ("pt-BR", "en"), ("EN", "DE")])
def test_language_pairs(pair):
    assert Languages.parse("-".join(pair)) == pair


@pytest.mark.parametrize("windows", [file_windows, pipe_windows])
def test_windows_are_bounded_and_lose_nothing(windows):
    lines = [str(number) for number in range(2 * WINDOW_LINES + 1)]
    found = list(windows(iter(lines)))
    assert [line for window in found for line in window] == lines
    assert max(map(len, found)) <= WINDOW_LINES
