import gzip

import pytest

from earlyvote.review.recordings import LONGEST_LINE, Recording, read_recordings, write_recordings
from earlyvote.voting.errors import InputError

PLAIN = Recording(id="q1", gold="北京", answers=["北京", None, "a\u2028b"], tokens=[5, 0, 7])
GOOD_LINE = '{"id": 1, "answers": ["a"]}\n'


@pytest.mark.parametrize("name", ["dev.jsonl", "dev.jsonl.gz"])
def test_what_is_written_reads_back(tmp_path, name):
    full = Recording(id="q2", answers=['{"x": "1"}'], fields=["x"], prompt_tokens=9, model="org/m-4.1")
    write_recordings(tmp_path / name, [PLAIN, full])
    assert read_recordings(tmp_path / name) == [PLAIN, full]


def test_a_failed_write_leaves_the_old_file_and_no_litter(tmp_path):
    def interrupted():
        yield Recording(id="new", answers=[])
        raise KeyboardInterrupt

    path = tmp_path / "dev.jsonl"
    write_recordings(path, [PLAIN])
    with pytest.raises(KeyboardInterrupt):
        write_recordings(path, interrupted())
    assert (read_recordings(path), list(tmp_path.iterdir())) == ([PLAIN], [path])


def test_a_repeated_id_is_read_once_for_each_model_with_its_most_samples(tmp_path):
    short, other = Recording(id="q1", answers=["x"]), Recording(id="q1", answers=["x"], model="other")
    write_recordings(tmp_path / "dev.jsonl", [short, PLAIN, short, other])
    assert read_recordings(tmp_path / "dev.jsonl") == [PLAIN, other]


@pytest.mark.parametrize(
    ("line", "cause"),
    [
        ("{oops", "Invalid JSON"),
        ('{"id": "a", "question": "Why?"}', "answers: missing.*earlyvote record"),
        ('{"id": "a", "answers": [["x"]]}', "answers.0: .*string"),
        ('{"id": "a", "answers": ["x"], "tokens": [1, 2]}', "there are 1 answers but 2 token counts"),
        ('{"id": "a", "answers": ["x"], "tokens": [-1]}', "tokens.0"),
        ('{"id": "a", "answers": ["x"], "fields": ["f"]}', "with fields, 'x' must be a JSON object"),
        ('{"id": "a", "answers": ["x"], "model": "\\u001b[2J"}', "model"),
        pytest.param("[" * 5000, "Invalid JSON", id="nested"),
        pytest.param("x" * (LONGEST_LINE + 1), "the line is longer than", id="long"),
    ],
)
def test_a_bad_line_is_named_with_its_cause(tmp_path, line, cause):
    (tmp_path / "dev.jsonl").write_text(f"{GOOD_LINE}\n{line}\n")
    with pytest.raises(InputError, match=f"dev.jsonl, line 3: {cause}"):
        read_recordings(tmp_path / "dev.jsonl")


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("dev.jsonl", None, "No such file"),
        ("dev.jsonl", b"\n", "holds no recordings"),
        ("dev.jsonl", b"\xff\xfe", "utf-8"),
        ("dev.jsonl.gz", GOOD_LINE.encode(), "Not a gzipped file"),
        pytest.param("dev.jsonl.gz", gzip.compress(GOOD_LINE.encode())[:-9], "ended before", id="cut off"),
    ],
)
def test_a_file_that_cannot_be_read_says_why(tmp_path, name, content, cause):
    if content:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(InputError, match=cause):
        read_recordings(tmp_path / name)
