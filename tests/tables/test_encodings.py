import pytest

import slopes
from slopes.errors import InputError

NUMBERS = "".join(f"{i},{2 * i}\n" for i in range(30))


@pytest.mark.parametrize("header", ["price (£),area", "temp °C,µg", "area m²,€"])
@pytest.mark.parametrize("encoding", ["cp1252", "utf-8", "utf-8-sig", "utf-16", "utf-32"])
def test_symbols_in_a_header_are_read_as_written(read, save, header, encoding):
    assert list(read(save(f"{header}\n{NUMBERS}".encode(encoding)))) == header.split(",")


@pytest.mark.parametrize(
    ("labels", "encoding"),
    [
        (["£5 off", "25 °C"], "cp1252"),
        (["Москва", "Казань"], "cp1251"),
        (["東京の店①", "大阪の店"], "cp932"),
        (["北京的商店", "上海的商店"], "gb18030"),
        (["서울특별시", "부산광역시"], "cp949"),
    ],
)
def test_labels_are_read_as_written(read, save, filler, labels, encoding):
    content = "g,y\n" + "a,1\n" * filler + "".join(f"{label},2\n" for label in labels)
    assert read(save(content.encode(encoding)), "g")["g"][-2:] == labels


@pytest.mark.parametrize("encoding", ["cp1250", "utf-16-le", "iso8859-2"])
def test_a_named_encoding_overrides_the_guess(read, save, filler, encoding):
    for content in "g,y\n" + "Łódź,1\n" * filler, '{"g": "Łódź"}\n' * filler:
        assert read(save(content.encode(encoding)), encoding=encoding)["g"] == ["Łódź"] * filler


def test_a_guess_is_noted_and_lost_letters_are_warned_of(save):
    path = save("g,y\nÖl,1\nÖl,1\nÄl,2\nGas,3\n".encode("cp1252"))
    assert "windows-1252" in slopes.fit("y ~ g", path).notes[0]
    assert not slopes.fit("y ~ g", path, encoding="cp1252").notes
    assert "--encoding" in slopes.fit("y ~ g", path, encoding="utf-8").warnings[0]


@pytest.mark.parametrize("encoding", ["klingon", "hex", "", 5])
def test_an_unknown_encoding_is_refused(read, save, encoding):
    with pytest.raises(InputError, match="no encoding"):
        read(save("x\n1\n"), encoding=encoding)


def test_wide_text_with_no_byte_order_mark_names_the_option(read, save):
    with pytest.raises(InputError, match="--encoding"):
        read(save(f"x,y\n{NUMBERS}".encode("utf-16-le")))


def test_a_long_column_of_pound_signs_is_money(read, save):
    content = "x,y\n" + "".join(f"£{i},1\n" for i in range(500))
    assert read(save(content.encode("cp1252")))["x"] == list(range(500))
