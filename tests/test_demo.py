from conftest import cli


def test_the_demo_says_it_is_synthetic_and_runs_the_real_commands(here):
    run = cli("demo", "kept")
    assert "synthetic" in run.out
    assert "$ rsaudio extract" in run.out and "$ rsaudio evaluate" in run.out
    clean = next(line for line in run.out.splitlines() if line.startswith("clean"))
    assert float(clean.split()[1]) > 50
    assert run.out.splitlines()[-1].endswith("steady-noise.wav  no speech")
    assert "sadness.wav  sadness" in run.out
    assert "Emotion recognition on demo.h5" in (here / "kept" / "report.html").read_text(encoding="utf-8")
    assert "120 clips" in cli("info", "kept/demo.h5").out
    assert "new or empty" in cli("demo", "kept", code=2).err
