import pytest


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """Each test starts with no caches and no downloads."""
    folder = tmp_path_factory.mktemp("home")
    monkeypatch.setenv("LOOPWRIGHT_HOME", str(folder))
    return folder
