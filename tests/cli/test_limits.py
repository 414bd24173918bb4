"""Input past a stated limit is refused before it is read whole: tried under a memory cap."""

import gzip
import os
import resource
import zipfile

import pytest

from tests.support.processes import gaswatch

CAP_BYTES = 400 * 2**20
SMALL = "time_s,mq4_1_v\n0,1\n"


def capped(*words):
    return gaswatch(
        *words,
        env=os.environ | {"OPENBLAS_NUM_THREADS": "1"},
        preexec_fn=lambda: resource.setrlimit(resource.RLIMIT_AS, (CAP_BYTES, CAP_BYTES)),
    )


@pytest.fixture
def small(tmp_path):
    (tmp_path / "small.csv").write_text(SMALL)
    return tmp_path / "small.csv"


def test_the_cap_leaves_room_for_the_job(small):
    assert capped("replay", small).returncode == 0


@pytest.mark.parametrize(
    ("option", "message"),
    [("--config", "larger than 64 KB"), ("--model", "too large"), ("--baseline", "longer than")],
)
def test_a_huge_file(small, tmp_path, option, message):
    with (tmp_path / "huge").open("wb") as sparse:
        sparse.truncate(10 * CAP_BYTES)
    assert message in capped("replay", small, option, tmp_path / "huge").stderr


def test_a_small_file_that_unpacks_to_a_huge_one(small, tmp_path):
    megabyte = b"0" * 2**20
    (tmp_path / "run.csv.gz").write_bytes(gzip.compress(megabyte) * 1000)
    assert "longer than" in capped("replay", tmp_path / "run.csv.gz").stderr
    with (
        zipfile.ZipFile(tmp_path / "model", "w", zipfile.ZIP_DEFLATED, compresslevel=1) as archive,
        archive.open("manifest.json", "w") as member,
    ):
        for _ in range(450):
            member.write(megabyte)
    assert "too large" in capped("replay", small, "--model", tmp_path / "model").stderr
