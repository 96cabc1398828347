import json

from support import KNOWN_BUGS


def records(done):
    assert done.returncode == 0, done.stderr
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_jobs_change_neither_the_files_generated_nor_the_answers_or_their_order(cli, tmp_path):
    texts, answers = [], []
    for jobs in (1, 2):
        written = records(cli("generate", "--lang", "litmus", "-n", 8, "--out", "made", "--jobs", jobs, "--json"))
        names = [record["file"] for record in written]
        assert names == [f"made/litmus-{seed}.litmus" for seed in range(8)]
        texts.append([(tmp_path / name).read_text() for name in names])
        answers.append([(r["file"], r["holds"]) for r in records(cli("model", *names, "--jobs", jobs, "--json"))])
    assert texts[0] == texts[1] and answers[0] == answers[1]


def test_mutate_lists_what_it_wrote(cli, tmp_path):
    written = records(cli("mutate", KNOWN_BUGS / "opt-negate-udiv.spvasm", "-n", 2, "--out", "made", "--json"))
    assert len(written) == 2
    assert {tmp_path / record["file"] for record in written} == {*(tmp_path / "made").iterdir()}
