import pytest
import toy


@pytest.fixture(autouse=True)
def toy_family(monkeypatch):
    toy.install(monkeypatch.setattr)
