import time

from gastudy.storage import write_text


def test_a_file_is_replaced_although_another_program_has_it_open_for_a_moment(tmp_path, monkeypatch):
    """Only Windows refuses to replace an open file."""
    file = tmp_path / "run.json"
    file.write_text("before")
    with file.open() as reader:
        monkeypatch.setattr(time, "sleep", lambda _: reader.close())
        write_text(file, "after")
    assert file.read_text() == "after" and list(tmp_path.iterdir()) == [file]
