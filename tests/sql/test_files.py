import os
import stat

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from pitlint.errors import PitlintError
from pitlint.files import MAX_TEXT_BYTES, Text, decode, encode, read_text
from pitlint.saving import replacing


@pytest.mark.parametrize(
    ("text", "encoding"),
    [
        *(
            ("-- 用户特征\r\nselect 1\r\n", encoding)
            for encoding in ("utf-8", "gb18030", "utf-16-le", "utf-16-be")
        ),
        *(("\ufeffselect 'é'\n", encoding) for encoding in ("utf-8", "gb18030", "utf-16-le", "utf-16-be")),
        ("-- 用户\nselect 1", "gb18030"),
        ("-- Größe in €\nselect 1", "cp1252"),
        ("-- média de transações\nselect 1", "cp1252"),
        ("", "utf-8"),
    ],
)
def test_text_comes_back_byte_for_byte(text, encoding):
    decoded = decode(text.encode(encoding), "f.sql")
    assert decoded.text == text.removeprefix("\ufeff")
    assert encode(decoded) == text.encode(encoding)


@settings(max_examples=300, derandomize=True, deadline=None)
@given(
    st.lists(st.sampled_from(["select ", "x", "\n", "é", "ß", "用", "→", "€", "😀", "Ã", "д", "─", "-- "]))
)
def test_valid_utf8_is_never_misread(parts):
    text = "".join(parts)
    assert decode(text.encode(), "f.sql").text == text


def test_a_character_outside_the_encoding_is_refused():
    with pytest.raises(PitlintError, match="cp1252"):
        encode(Text("用", "cp1252"))


def test_an_oversized_file_is_refused(tmp_path):
    path = tmp_path / "big.sql"
    path.touch()
    os.truncate(path, MAX_TEXT_BYTES + 1)
    with pytest.raises(PitlintError, match="limit"):
        read_text(path)


def test_the_scratch_file_is_private_and_the_mode_is_kept(tmp_path):
    path = tmp_path / "f.sql"
    path.write_text("old")
    path.chmod(0o640)
    with replacing(path) as scratch:
        assert stat.S_IMODE(scratch.stat().st_mode) == 0o600
        scratch.write_text("new")
    assert (path.read_text(), stat.S_IMODE(path.stat().st_mode)) == ("new", 0o640)


def test_a_failure_while_writing_loses_nothing(tmp_path):
    path = tmp_path / "f.sql"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), replacing(path) as scratch:
        scratch.write_text("half")
        raise KeyboardInterrupt
    assert [file.read_text() for file in tmp_path.iterdir()] == ["old"]
