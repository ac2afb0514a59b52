import pyarrow as pa
import pyarrow.parquet as pq
import pytest

from earwitness.base.errors import InputError
from earwitness.corpora import Clip, read_corpus
from tests.corpora.trees import column, plant


@pytest.fixture
def read(tmp_path):
    def write_and_read(text, **options):
        return read_corpus(plant(tmp_path, {"list.csv": text}) / "list.csv", **options)

    return write_and_read


def test_every_column_reaches_the_clip(read, tmp_path):
    corpus = read(
        "file_id,audio_path,label,attack,speaker,partition,codec,spoof_regions\n"
        'x,wav/a.wav,fake,A01,Ada,Test,opus,"[[2, 3], [0.5, 1]]"\n'
        "y,wav/b.wav,real,human,,Test,,\n"
    )
    a, b = tmp_path / "wav/a.wav", tmp_path / "wav/b.wav"
    assert list(corpus) == [
        Clip(
            "x",
            a,
            "wav/a.wav",
            "spoof",
            "A01",
            "Ada",
            "Test",
            {"codec": "opus"},
            ((0.5, 1), (2, 3)),
        ),
        Clip("y", b, "wav/b.wav", "bonafide", partition="Test"),
    ]


@pytest.mark.parametrize(
    "text",
    [
        "\ufeffClips\r\n Audio Path ;LABEL\r\nwav\\a.wav;Genuine\r\n;\r\n.\\wav\\b.wav;DeepFake",
        "File\tClass\nwav/a.wav\tBona-Fide\nwav/b.wav\tspoof\n",
        '{"path": "wav/a.wav", "label": "real"}\n{"path": "wav/b.wav", "label": "fake"}\n',
        "wav/a.wav real\nwav/b.wav fake\n",
        "S1 wav/a.wav - - bonafide\nS1 wav/b.wav - - spoof\n",
    ],
)
def test_manifests_are_read_as_people_save_them(read, tmp_path, text):
    assert [(clip.file_id, clip.audio_path, clip.path, clip.label) for clip in read(text)] == [
        ("a", "wav/a.wav", tmp_path / "wav/a.wav", "bonafide"),
        ("b", "wav/b.wav", tmp_path / "wav/b.wav", "spoof"),
    ]


def test_a_folder_is_read_through_its_manifest(tmp_path):
    plant(tmp_path, ["a.wav", "unlisted.wav"])
    pq.write_table(pa.table({"audio_path": ["a.wav"], "label": [1]}), tmp_path / "manifest.parquet")
    corpus = read_corpus(tmp_path, spoof_label=1)
    assert (corpus.name, column(corpus, "label")) == (tmp_path.name, ["spoof"])


@pytest.mark.parametrize("header", ["file_id\tlabel", "filename\tcm-label"])
def test_a_table_of_ids_and_labels_is_a_key(read, header):
    key = read(f"{header}\nE_1\tbonafide\nv1.5\tspoof\n")
    assert column(key, "file_id") == ["E_1", "v1.5"]
    assert column(key, "label") == ["bonafide", "spoof"]


def test_a_list_of_paths_is_an_unlabelled_corpus(read):
    assert column(read("a/1.wav\nb/1.wav\nb/2.wav\n"), "file_id") == ["a/1.wav", "b/1.wav", "2"]


def test_paths_from_another_machine_are_followed_beside_the_manifest(read, tmp_path):
    plant(tmp_path, ["set/real/1.wav", "set/fake/1.wav", "1.wav"])
    corpus = read("path\nC:\\Users\\Ada\\set\\real\\1.wav\nC:\\Users\\Ada\\set\\fake\\1.wav\n")
    assert [clip.path.relative_to(tmp_path).as_posix() for clip in corpus] == [
        "set/real/1.wav",
        "set/fake/1.wav",
    ]
    assert "not in C:/Users/Ada/" in corpus.notes[0]


def test_absolute_paths_that_exist_are_kept(read, tmp_path):
    audio = plant(tmp_path, ["far/a.wav", "a.wav"]) / "far/a.wav"
    corpus = read(f"audio_path\n{audio}\n")
    assert ([clip.path for clip in corpus], corpus.notes) == ([audio], ())


def test_a_second_column_of_paths_is_kept_as_an_attribute(read, tmp_path):
    (clip,) = read("audio_path,path\na.wav,old/a.wav\n")
    assert (clip.path, clip.attributes) == (tmp_path / "a.wav", {"manifest_path": "old/a.wav"})


@pytest.mark.parametrize(("spoof_label", "label"), [(0, "spoof"), (1, "bonafide")])
def test_numbers_as_labels_need_the_flag(read, spoof_label, label):
    text = "audio_path,label\na.wav,0\n"
    assert column(read(text, spoof_label=spoof_label), "label") == [label]
    with pytest.raises(InputError, match=r"line 2: .*--spoof-label 0\|1"):
        read(text)


def test_clips_without_a_label_are_named(read):
    assert read("audio_path,label\na.wav,real\nb.wav,\n").notes == ("no label for 1 of 2: b",)
    assert read("audio_path,label\na.wav,\n").notes == ("no label for 1 of 1: a",)
    assert read("audio_path\na.wav\n").notes == ()


def test_a_recording_listed_twice_counts_once_and_is_named(read, tmp_path):
    plant(tmp_path, ["a.wav"])
    corpus = read("audio_path,file_id,label,partition\na.wav,a,real,dev\na.wav,a,real,train\n")
    assert column(corpus, "partition") == ["dev"]
    assert "more than once" in corpus.notes[0]
    assert "a (dev, not train)" in corpus.notes[1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("file_id,label\nx,real\ny,real\nx,real\n", 'line 4: the id "x" is already used .*line 2'),
        ("file_id,path\nx,a.wav\nx,b.wav\n", 'line 3: the id "x" is already used'),
        ("path,label\na.wav,real\na.wav,fake\n", "line 3: the id .* is already used"),
        ("path,label\na.wav,real\nb.wav,maybe\n", 'line 3: label is "maybe"'),
        ("path,label\na.wav,real\n,fake\n", "line 3: column path is empty"),
        ("title,label\nx,real\n", "has the columns title, label; name one audio_path"),
        ("title,verdict\nx,real\n", "line 1: .* is neither a header nor a row"),
        ("path;spoof_regions\na.wav;1 to 2\n", 'line 2: the regions are "1 to 2"'),
        ("path;spoof_regions\na.wav;[2, 1]\n", "line 2: a region runs from 2.0 to 1.0"),
    ],
)
def test_a_fault_in_a_manifest_is_named(read, tmp_path, text, message):
    plant(tmp_path, ["a.wav", "b.wav"])
    with pytest.raises(InputError, match=message):
        read(text)
