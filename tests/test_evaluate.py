"""`rsaudio evaluate` on a store."""

import json
import shutil
from pathlib import Path

import pytest
import soundfile
from conftest import cli, voice

QUICK = ("--features", "r90", "--snr", 0)


def evaluate(*arguments):
    cli("evaluate", *arguments, "--json", "report.json")
    return json.loads(Path("report.json").read_text())


def scores(report):
    return [(cell["noise"], cell["ur"], cell["ur_ci"], cell["confusion"]) for cell in report["results"]]


def test_the_table_and_the_json_hold_every_cell(store):
    run = cli("evaluate", "--condition", "strict", "--snr", "10,-5", "--json", "report.json")
    report = json.loads(Path("report.json").read_text())
    places = [("clean", None), ("white", 10), ("white", -5), ("babble", 10), ("babble", -5)]
    found = [(cell["features"], cell["noise"], cell["snr"]) for cell in report["results"]]
    assert found[:10] == [(name, *place) for name in ("r180", "r90") for place in places]
    assert "clean speech only" in run.out
    assert report["versions"]["rsaudio"] and report["settings"]["seed"] == 0
    for cell in report["results"]:
        assert f"{100 * cell['ur']:.1f} [" in run.out
        assert cell["ur_ci"][0] <= cell["ur"] <= cell["ur_ci"][1]
        assert cell["classes"] == ["anger", "happiness", "neutral", "sadness"]
        assert list(cell["per_speaker"]) == ["01", "02", "03"]
        assert cell["wr"] == sum(each["label"] == each["predicted"] for each in cell["predictions"]) / 24


def test_what_was_computed_is_kept(store, corpus):
    first = evaluate(*QUICK)
    shutil.rmtree(corpus)
    assert evaluate(*QUICK) == first


def test_folders_order_workers_and_other_sets_change_no_score(store, corpus):
    expected = scores(evaluate(*QUICK, "--jobs", 1))
    for number, path in enumerate(sorted(corpus.iterdir(), reverse=True)):
        Path(f"shuffled/{number:02}").mkdir(parents=True)
        shutil.copy(path, f"shuffled/{number:02}")
    cli("extract", "shuffled", "other.h5", "--features", "r360")
    assert scores(evaluate("other.h5", "--features", "r90,r360", "--snr", 0, "--jobs", 3))[:3] == expected


def test_a_read_only_store_is_evaluated_and_left_alone(store):
    before = store.read_bytes()
    store.chmod(0o444)
    read_only = evaluate(*QUICK)
    assert store.read_bytes() == before
    store.chmod(0o644)
    assert evaluate(*QUICK) == read_only


def test_moved_audio_names_the_option_that_fixes_it(store, corpus):
    corpus.rename("moved")
    assert "--audio-root" in cli("evaluate", *QUICK, code=1).err
    cli("evaluate", *QUICK, "--audio-root", "moved")
    cli("evaluate", "--noise", "pink", *QUICK)


def test_a_store_that_moved_with_its_audio_finds_it(store, corpus, here):
    (here / "new").mkdir()
    corpus.rename("new/corpus")
    store.rename("new/out.h5")
    assert len(evaluate("new/out.h5", *QUICK)["results"]) == 3


@pytest.mark.parametrize("noise", ["white", "babble"])
def test_edited_audio_is_never_mixed_with_old_rows(store, corpus, noise):
    soundfile.write(corpus / "01a01Wa.wav", voice(), 8000)
    assert "01a01Wa.wav: it has changed" in cli("evaluate", "--noise", noise, *QUICK, code=1).err


def test_the_store_is_found_or_the_candidates_are_listed(corpus):
    assert "no store in this folder" in cli("evaluate", code=2).err
    cli("extract", "corpus", "a.h5")
    shutil.copy("a.h5", "b.hdf5")
    assert "a.h5, b.hdf5" in cli("evaluate", code=2).err


def test_unlabelled_audio_is_stored_but_cannot_be_evaluated(here):
    soundfile.write("talk.wav", voice(), 8000)
    cli("extract", "talk.wav", "out.h5")
    assert "no labels" in cli("evaluate", code=1).err


@pytest.mark.parametrize(
    "arguments",
    [
        "--condition loose",
        "--features r181",
        "--noise rain",
        "--snr loud",
        "--snr nan",
        "--jobs 0",
        "--json no/a.json",
        "--json out.h5",
        "--bogus",
    ],
)
def test_a_wrong_call_exits_2_before_any_work(store, work, arguments):
    assert "Error" in cli("evaluate", *arguments.split(), code=2).err
    assert work["decoded"] == []
