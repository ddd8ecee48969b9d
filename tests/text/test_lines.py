import gzip
import lzma

import pytest

from nmt_cli.errors import NmtError
from nmt_cli.text.lines import MAX_LINE_CHARACTERS, normalize, read_lines, write_lines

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
