import pytest

from earwitness.base.errors import InputError
from earwitness.corpora import Clip, read_corpus
from tests.corpora.trees import column, plant


def test_subfolders_give_labels_and_partitions(tmp_path):
    plant(tmp_path, ["Training/Real/1.wav", "Training/fake/tts/1.wav", "test/spoof/2.MP3", "3.ogg"])
    corpus = read_corpus(tmp_path)
    assert [(clip.file_id, clip.label, clip.partition) for clip in corpus] == [
        ("3", None, None),
        ("Training/Real/1.wav", "bonafide", "Training"),
        ("Training/fake/tts/1.wav", "spoof", "Training"),
        ("2", "spoof", "test"),
    ]
    assert all(clip.path == tmp_path / clip.audio_path for clip in corpus)
    assert corpus.notes == ("no label for 1 of 4: 3",)


def test_ids_do_not_depend_on_the_partition_that_is_chosen(tmp_path):
    plant(tmp_path, ["train/1.wav", "test/1.wav"])
    assert column(read_corpus(tmp_path, partition="eval"), "file_id") == ["test/1.wav"]


def test_hidden_files_are_ignored_and_other_files_are_counted(tmp_path):
    plant(tmp_path, ["a.wav", "._a.wav", ".cache/b.wav", "__MACOSX/a.wav", "labels.csv"])
    corpus = read_corpus(tmp_path)
    assert column(corpus, "audio_path") == ["a.wav"]
    assert "1 .csv; to use a table's labels" in corpus.notes[0]


def test_linked_folders_are_followed_but_not_in_circles(tmp_path):
    plant(tmp_path, ["elsewhere/a.wav", "corpus/fake/b.wav"])
    (tmp_path / "corpus/real").symlink_to(tmp_path / "elsewhere")
    (tmp_path / "corpus/fake/again").symlink_to(tmp_path / "corpus")
    assert column(read_corpus(tmp_path / "corpus"), "audio_path") == ["fake/b.wav", "real/a.wav"]


def test_one_audio_file_is_a_corpus(tmp_path):
    path = plant(tmp_path, ["note.v2.opus"]) / "note.v2.opus"
    assert list(read_corpus(str(path))) == [Clip("note.v2", path, "note.v2.opus")]


@pytest.mark.parametrize(
    ("files", "message"),
    [
        ([], "does not exist"),
        (["notes.txt"], "holds no audio"),
        (["fake/real/a.wav"], "both a bona fide and a spoof folder"),
    ],
)
def test_a_folder_that_cannot_be_read_says_why(tmp_path, files, message):
    with pytest.raises(InputError, match=message):
        read_corpus(plant(tmp_path / "corpus", files))
