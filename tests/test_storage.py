import time

from gastudy.storage import delete_folder, write_text


def test_a_file_is_replaced_although_another_program_has_it_open_for_a_moment(tmp_path, monkeypatch):
    """Only Windows refuses to replace an open file."""
    file = tmp_path / "run.json"
    file.write_text("before")
    with file.open() as reader:
        monkeypatch.setattr(time, "sleep", lambda _: reader.close())
        write_text(file, "after")
    assert file.read_text() == "after" and list(tmp_path.iterdir()) == [file]


def test_a_folder_is_deleted_although_another_program_has_a_file_open_for_a_moment(tmp_path, monkeypatch):
    """Only Windows refuses to delete an open file."""
    folder = tmp_path / "fits"
    folder.mkdir()
    (folder / "fit.json").touch()
    with (folder / "fit.json").open() as reader:
        monkeypatch.setattr(time, "sleep", lambda _: reader.close())
        delete_folder(folder)
    assert not folder.exists()
