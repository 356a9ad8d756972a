import io

import pytest

from casekit.engine import damage
from casekit.engine.damage import Framing, framing_of
from tests.support.traces import field, packet


@pytest.mark.parametrize("chunk", [1, 7, 100, 1 << 20])
def test_every_cut_inside_a_packet_is_found_wherever_reads_end(chunk, monkeypatch):
    monkeypatch.setattr(damage, "_CHUNK", chunk)
    packets = [packet(field(9, b"x" * size)) for size in (0, 3, 130, 1, 60)]
    data = b"".join(packets)
    whole = [
        n for n in range(1, len(data) + 1) if framing_of(io.BytesIO(data[:n]), {}) is Framing.WHOLE
    ]
    assert whole == [len(b"".join(packets[: n + 1])) for n in range(len(packets))]
