from casekit import identity
from tests.support.suites import write


def test_the_codes_identity_follows_its_source(tmp_path, monkeypatch):
    monkeypatch.setattr(identity, "_PACKAGE", tmp_path)
    identities = set()
    for name, text in (("a.py", "1"), ("a.py", "2"), ("schemas/a.json", "2")):
        write(tmp_path / name, text)
        identities.add(identity.code_identity.__wrapped__())
    assert len(identities) == 3
