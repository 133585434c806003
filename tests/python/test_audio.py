"""Samples from sound files."""

import ctypes
import ctypes.util
import json
import wave

import numpy as np
import pytest

from texts import echo, split_samples

WAVEFORM = {"input_values": (["batch", "length"], np.float32)}
FORMATS = {"flac": 0x170002, "ogg": 0x200060, "mp3": 0x230082}


def tone(seconds, rate, hz=440):
    return 0.5 * np.sin(2 * np.pi * hz * np.arange(int(seconds * rate)) / rate)


def write_wav(path, values, rate=16000):
    """Returns the values as they were stored."""
    whole = np.round(np.asarray(values) * 32767).astype("<i2")
    path.parent.mkdir(exist_ok=True)
    with wave.open(str(path), "wb") as file:
        file.setparams((whole[0].size, 2, rate, 0, "NONE", ""))
        file.writeframes(whole.tobytes())
    return whole / 32768


def write_compressed(path, values, rate):
    library = ctypes.CDLL(ctypes.util.find_library("sndfile"))
    library.sf_open.restype = ctypes.c_void_p
    info = (ctypes.c_int * 8)(0, 0, rate, 1, FORMATS[path.suffix[1:]])
    file = ctypes.c_void_p(library.sf_open(bytes(path), 0x20, info))
    library.sf_write_double(file, ctypes.c_void_p(values.ctypes.data), ctypes.c_int64(len(values)))
    library.sf_close(file)


def sqnr(got, expected):
    return 10 * np.log10((expected**2).sum() / ((got - expected) ** 2).sum())


def test_channels_are_mixed_and_rates_matched(cli):
    # 10 kHz is beyond what 16 kHz can hold, and must not come back as a lower tone.
    stereo = np.stack([2 * tone(1, 44100), tone(1, 44100, 10000)], axis=1)
    write_wav(cli.folder / "sounds/2.WAV", stereo, 44100)
    stored = write_wav(cli.folder / "sounds/10.wav", tone(0.25, 16000))
    (cli.folder / "sounds/notes.txt").write_text("not a sample")
    first, second = split_samples(
        cli.run_model(echo(WAVEFORM), cli.folder / "sounds"), "input_values.seen"
    )
    assert sqnr(first[0, 500:-500], tone(1, 16000)[500:-500]) > 75
    np.testing.assert_array_equal(second, [stored])


@pytest.mark.parametrize(("suffix", "least_db"), [("flac", 75), ("ogg", 20), ("mp3", 20)])
def test_compressed_files(cli, suffix, least_db):
    write_compressed(cli.folder / f"a.{suffix}", tone(1, 48000), 48000)
    seen = cli.run_model(echo(WAVEFORM), cli.folder / f"a.{suffix}", "--sample-rate", 8000)
    assert sqnr(seen["input_values.seen"][0, 500:7500], tone(1, 8000)[500:7500]) > least_db


def test_settings_beside_the_model_and_a_fixed_length(cli):
    settings = {
        "feature_extractor_type": "Wav2Vec2FeatureExtractor",
        "sampling_rate": 8000,
        "do_normalize": True,
    }
    (cli.folder / "preprocessor_config.json").write_text(json.dumps(settings))
    short = write_wav(cli.folder / "s/a.wav", tone(0.1, 8000) + 0.2, 8000)
    long = write_wav(cli.folder / "s/b.wav", tone(3, 8000), 8000)[:1000]
    model = echo({"attention_mask": ([1, 1000], np.int32), "x": ([1, 1000], np.float32)})
    seen = cli.run_model(model, cli.folder / "s")
    expected = [
        np.pad((x - x.mean()) / np.sqrt(x.var() + 1e-7), (0, 1000 - len(x))) for x in (short, long)
    ]
    np.testing.assert_allclose(seen["x.seen"], expected, atol=1e-5)
    assert seen["attention_mask.seen"].sum(1).tolist() == [800, 1000]


def log_mel(sound, n_bins):
    padded = np.pad(np.pad(sound, (0, 480000))[:480000], 200, mode="reflect")
    frames = np.lib.stride_tricks.sliding_window_view(padded, 400)[::160][:-1]
    power = np.abs(np.fft.rfft(frames * np.hanning(401)[:-1])) ** 2
    mels = np.linspace(0, 15 + 27 * np.log(8) / np.log(6.4), n_bins + 2)
    hz = np.where(mels < 15, mels * 200 / 3, 1000 * 6.4 ** ((mels - 15) / 27))
    bank = [
        np.interp(np.arange(201) * 40, hz[i : i + 3], [0, 2 / (hz[i + 2] - hz[i]), 0])
        for i in range(n_bins)
    ]
    levels = np.log10(np.maximum(np.array(bank) @ power.T, 1e-10))
    return (np.maximum(levels, levels.max() - 8) + 4) / 4


@pytest.mark.parametrize(
    ("dims", "n_bins", "seconds"), [([1, 80, 3000], 80, 2.3), (["b", "f", "t"], 128, 31)]
)
def test_whisper(cli, dims, n_bins, seconds):
    if n_bins != 80:
        (cli.folder / "preprocessor_config.json").write_text(json.dumps({"feature_size": n_bins}))
    noise = np.random.default_rng(0).normal(0, 0.02, int(seconds * 16000))
    stored = write_wav(cli.folder / "a.wav", tone(seconds, 16000, 1234) + noise)
    seen = cli.run_model(echo({"input_features": (dims, np.float32)}), cli.folder / "a.wav")
    np.testing.assert_allclose(seen["input_features.seen"], [log_mel(stored, n_bins)], atol=1e-5)


def test_what_cannot_be_read_is_named(cli):
    def fail(*options, model=WAVEFORM):
        return cli.error("run", cli.save(echo(model)), "--data", "s", "-o", "o.npz", *options)

    write_wav(cli.folder / "s/a.wav", tone(0.1, 16000))
    assert "“imagenet” is not for sounds" in fail("--preset", "imagenet")
    assert "“input_values”" in fail("--preset", "whisper")
    assert "“pixels”" in fail(model={"pixels": ([1, 3, 8, 8], np.float32)})
    (cli.folder / "s/b.wav").write_text("no sound")
    assert "s/b.wav" in fail()
    (cli.folder / "preprocessor_config.json").write_text(
        '{"feature_extractor_type": "ASTFeatureExtractor"}'
    )
    assert "“ASTFeatureExtractor” is not supported" in fail()
