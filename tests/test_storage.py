import pytest

from seg_jax import InputError, storage


def test_a_failed_write_leaves_the_old_file_and_nothing_else(tmp_path):
    path = tmp_path / "file"
    path.write_text("old")
    with pytest.raises(KeyboardInterrupt), storage.atomic_writer(path) as file:
        file.write(b"half")
        raise KeyboardInterrupt
    assert [(p.name, p.read_text()) for p in tmp_path.iterdir()] == [("file", "old")]


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ('{"format_version": 2, "a": 1}', "format_version is 2.*Upgrade"),
        ('{"format_version": 1}', "lacks a.*Mend it"),
        ('{"format_ver', "damaged.*Mend it"),
        ("[]", "damaged.*Mend it"),
    ],
)
def test_a_newer_or_damaged_file_is_refused_by_name(tmp_path, content, message):
    (tmp_path / "x.json").write_text(content)
    with pytest.raises(InputError, match=f"x.json.*{message}"):
        storage.read_json(tmp_path / "x.json", 1, ["a"], "Mend it.")
