"""Lines that are read in columns give what they give one by one."""

import random

import pytest

from jobgauge.clustercockpit import line_heads, line_protocol, line_syntax
from jobgauge.clustercockpit.line_protocol import LineReader
from tests.support.collector import line, parts, samples_in
from tests.support.jobs import START

# The pieces of a line. The first of each is the usual one, and HOST is the body's.
_PIECES = [
    (
        "cpu_load",
        "own",
        r"a\ b",
        "#note",
        "",
        "a\\",
        "é",
        "\udcff",
        "a\\\udcfe",
        "a\\\0",
        "a\\,hostname=HOST",
    ),
    (
        *(",hostname=HOST,", ",hostname=n002,", ",host=HOST,", ",", ",hostname=HOST,hostname=n002,"),
        *(",hostname=HOST,host=n002,", ",hostname=n002,hostname=HOST,", ",hostname=HOST,hostname=HOST,"),
        *(",hostname=\x01\x01\x01\x01,", ",hostname=\udcff\udcff\udcff\udcff,", ",hostname=HOSTx,"),
    ),
    (
        *("type=node", "type=hwthread,type-id=1", r"device=a\ b", "cluster=other", "type", "a=#", "a=\t"),
        *(
            "unit=kB",
            "hostname=HOST",
            r"device=a\,hostname=HOST,b=1",
            *(f"device={'d' * 200}{n}" for n in "12"),
        ),
    ),
    (
        *(" value=1", " value=-2.5e3", " value=7i", " value=7u", " value=7ii", " value=i", " value=", " v=1"),
        *(" value=1,b=2", " value=1,2", " value=null", "  value=01", " value=-0", " value=-0.0", " value=.5"),
        *(
            " value=1e39",
            " value=1e999",
            " value=NaN",
            " value=true",
            ' value="a b\nc"',
            " speed=3",
            r" value=1\ ",
        ),
        *(" value=18446744073709551615u", f" value={'7' * 30}", f" value=0.{'3' * 200}", " value=[1]"),
    ),
    (
        *(f" {START}", " 5", f" {START}000", f" {START}000000001", "", " 0", " 1.5", " 5\r", " 5 ", " 1e3"),
        *(f" {2**63}", f" {2**63 - 1}", " 05", " -5", " 5,6", " 5i", f" {'1' * 200}", " 5\n", " 5\n\n  "),
    ),
]


def random_body(dice):
    """As from the real collector: in any order, cut anywhere, and with the second turning."""
    host = dice.choice(["n001", "n002", "login.example.org"])
    lines = [
        line(name, dice.choice([dice.random() * 100, 7]), START + (dice.random() < 0.1), host, **tags)
        for name in ("ipc", "flops_any")
        for tags in ({"type": "hwthread", "type_id": thread} for thread in range(14))
    ]
    lines = dice.choices(lines, k=dice.randrange(16, 30))
    for _ in range(dice.randrange(3)):
        pieces = [kind[0] for kind in _PIECES]
        for place in dice.sample(range(len(pieces)), dice.randrange(1, 3)):
            pieces[place] = dice.choice(_PIECES[place])
        lines.insert(
            dice.choice([0, dice.randrange(len(lines))]), "".join(pieces).replace("HOST", host) + "\n"
        )
    return (line("first", 1, host=host) * dice.randrange(2) + "".join(lines)).encode(errors="surrogateescape")


def outcomes(bodies):
    reader = LineReader({})
    found = [reader.read(body, "alder", {}) for body in bodies]
    return [({key: repr(value) for key, value in samples_in(one.nodes).items()}, one.fault) for one in found]


@pytest.mark.parametrize("slot_bits", [18, 3], ids=["usual", "heads share their slots"])
def test_the_quick_way_reads_what_the_careful_way_does(monkeypatch, slot_bits):
    monkeypatch.setattr(line_heads, "_SLOT_BITS", slot_bits)
    monkeypatch.setattr(line_protocol.time, "time", lambda: START)
    monkeypatch.setattr(line_protocol, "_LEAST_BYTES_IN_COLUMNS", 200)
    monkeypatch.setattr(line_protocol, "_LEAST_BYTES_TO_HALVE", 1000)
    dice = random.Random(slot_bits)
    bodies = [random_body(dice) for _ in range(400)]
    quick = outcomes(bodies)
    monkeypatch.setattr(line_protocol, "read_columns", lambda _: None)
    for body, one, careful in zip(bodies, quick, outcomes(bodies), strict=True):
        assert one == careful, body


@pytest.mark.parametrize(
    ("odd", "most"),
    [("", 0), ("custom,hostname=n001 reads=1i,writes=2i 5\n", 120), (line("top", '"sh"'), 20)],
    ids=["none", "other fields", "a string"],
)
def test_only_an_odd_line_and_its_neighbours_are_read_one_by_one(monkeypatch, odd, most):
    calls, read_line = [], line_syntax.read_line
    monkeypatch.setattr(line_syntax, "read_line", lambda *given: calls.append(1) or read_line(*given))
    disk = line("disk_free", "120u", device=r"/old\ disk")
    body = parts("ipc", "hwthread", [1.5] * 300) + odd + disk + parts("clock", "hwthread", ["2.4e+03"] * 300)
    (node,) = LineReader({}).read(body.encode(), "", {}).nodes
    assert sum(len(tick.values) for tick in node.ticks) == 601
    assert len(calls) <= most
