"""Inputs that the parsers accept, for the fuzzer to start from."""

import io
import json

import pyarrow as pa
import pyarrow.parquet

_ROWS = [
    {"audio_path": "real/a.wav", "label": "bonafide", "speaker": "Ada", "spoof_regions": []},
    {"audio_path": "fake/b.wav", "label": "spoof", "attack": "A01", "spoof_regions": [[0.5, 1]]},
]
_KEY = "S LA_E_1 - - bonafide\nS LA_E_2 - A07 spoof\nS LA_E_3 - A08 spoof\n"


def _parquet() -> bytes:
    buffer = io.BytesIO()
    table = pa.Table.from_pylist(_ROWS)
    pyarrow.parquet.write_table(table, buffer, compression="none", store_schema=False)
    return buffer.getvalue()


_TEXTS = {
    "manifests": [
        "audio_path,label,attack,partition\na.wav,real,,train\n'=b.wav,fake,A01,test\n",
        '\ufeffClips;\r\nFile ID;Path;Label\r\n1;"C:\\a;b.wav";spoof\r\n2;/x/c.flac;bonafide\r\n',
        'path\tphase\tfake_region\na.wav\teval\t"[(0, 1), (2, 3)]"\nb.wav\thidden\t[1,2]\n',
        "\n".join(map(json.dumps, _ROWS)),
        json.dumps(_ROWS),
        "a.wav spoof\nb.wav bonafide\n",
    ],
    "protocols": [
        _KEY,
        "S LA_E_1 alaw ita_tx A07 spoof notrim eval\nS LA_E_2 gsm tx - bonafide notrim hidden\n",
        "S DF_E_1 nocodec asvspoof - bonafide notrim eval bonafide - - - -\n",
        "LA_E_1\nLA_E_2\n",
        "E_3 E_1 M C05 2 E_9 AC1 A26 spoof -\n",
        "D_2 D_1 F - A14 spoof\n",
        "kising CtrSVDD_03 CtrSVDD_03_E_1 - A14 deepfake\n",
        "S CON_T_1 - CON spoof\nS LA_T_1 - - bonafide\n",
        "HAD_dev_fake_1 0.00-1.26-T/1.26-2.12-F 0\nHAD_dev_real_1 0.00-2.00-T 1\n",
        "file,speaker,attack\na00/id1/x.flac,id1,a00\na01/id1/x.flac,id1,a01\n",
        '{"filename": "7_modified.wav", "fake_region": [[1, 2.5]]}\n',
    ],
    "scores": [
        "LA_E_1 - bonafide 1.5\nLA_E_2 A07 spoof -2e-1\n",
        f"LA_E_1 3.5\nLA_E_2 -1\nx/la_e_3.flac nan\nKEY\n{_KEY}",
        "file_id;spoof_score;verdict;label\na;0,5;spoof;fake\nb;-1,25;inconclusive;real\n",
        f'{{"id": "LA_E_1", "llr": 1}}\n{{"id": "LA_E_2", "llr": 0}}\nKEY\n{_KEY}',
        "file_id,start_s,end_s,spoof_score\na,0,1,0.1\na,1,2,0.9\nKEY\n"
        'file_id,label,spoof_regions\na,spoof,"[[1,2]]"\n',
        "spk filename sasv-score\ns a 1\ns b 0\ns c 0\nKEY\n"
        "spk filename asv-label\ns a target\ns b nontarget\ns c spoof\n",
    ],
    "replies": [
        "<think>A or B?</think> The answer is **(B)**.",
        "I pick C. A is wrong, and not D.",
        "A. Bona fide speech\nB. Spoofed speech",
        "Grade: 4/5, since 2 values differ",
        "I'm sorry, I cannot listen to audio.",
    ],
    "claims": [
        "The F0 standard deviation is low, at 4.2 Hz; the mean RMS is high, at 0.1.",
        "Its mean roll-off is unusually low, at 2.4 kHz against a typical 3,300 Hz.",
        "MFCCs 1 and 2 are -300 and about 1e2, respectively, but c3 is not above 12.",
        "- Pitch: 120 ± 15 Hz, and so is the centroid. Between 10% and 20% of frames are voiced.",
        "The level is -20 dBFS, and 100 < bandwidth <= 900 Hz; its spread is normal.",
    ],
}
SEEDS = {name: [text.encode() for text in texts] for name, texts in _TEXTS.items()}
SEEDS["manifests"].append(_parquet())
