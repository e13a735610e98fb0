import os

import pytest


@pytest.fixture(scope="session", autouse=True)
def own_home(tmp_path_factory):
    """Keeps the user's plugins and builds out of the tests, and theirs out of the user's folders."""
    home = tmp_path_factory.mktemp("home")
    os.environ.update(XDG_CACHE_HOME=str(home / "cache"), XDG_DATA_HOME=str(home / "data"))
    os.environ.pop("DTSPUMP_PLUGIN_PATH", None)


@pytest.fixture(autouse=True)
def own_folder(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
