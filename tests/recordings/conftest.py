import pytest

from gaswatch.recordings.columns import ReadOptions
from gaswatch.recordings.reader import open_recording


@pytest.fixture
def read(tmp_path):
    def read(content, name="run.csv", **options):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        with open_recording(path, ReadOptions(**options)) as recording:
            rows = list(recording)
            read.notes, read.layout = " ".join(recording.notes), recording.layout
        return rows

    return read
