import json
import time

import pytest

from jobgauge.clustercockpit import line_heads, line_protocol
from jobgauge.clustercockpit.line_heads import TooLargeError
from jobgauge.clustercockpit.line_protocol import LineReader
from tests.support.collector import event, line, parts, samples_in, usual_tick
from tests.support.jobs import START

GOOD = line("cpu_load", 1)


def read(text, cluster=""):
    return LineReader({}).read(text if isinstance(text, bytes) else text.encode(), cluster, {})


def samples(messages):
    return {
        (cluster, node, *series[:5], at_ms // 1000): value
        for (cluster, node, series, at_ms), value in samples_in(messages.nodes).items()
    }


@pytest.mark.parametrize(
    ("text", "series", "value"),
    [
        ("m,hostname=n value=12.5", ("m", "node", "", "", ""), 12.5),
        ("m,type-id=0,type=node,host=n value=12i", ("m", "node", "", "", ""), 12),
        ("m,type=cpu,type-id=23,hostname=n value=12u", ("m", "hwthread", "23", "", ""), 12),
        (
            "m,hostname=n,stype=network,stype-id=eth0 value=-1e+03",
            ("m", "node", "", "network", "eth0"),
            -1000,
        ),
        ("m,hostname=n,device=mlx5_0,port=1,lid=7 value=.5", ("m", "node", "", "device", "mlx5_0/1"), 0.5),
        (
            r"a\ b\,c,hostname=n,filesystem=/x\ y\,z\=1 value=2",
            ("a b,c", "node", "", "device", "/x y,z=1"),
            2,
        ),
        ('m,hostname=n note="a, b=\\"c\\"\nd",value=3', ("m", "node", "", "", ""), 3),
    ],
)
def test_a_line_names_its_series(text, series, value):
    assert samples(read(f"{text} {START}", "c")) == {("c", "n", *series, START): value}


@pytest.mark.parametrize("zeros", ["", "000", "000000", "000000000"])
def test_a_timestamp_tells_its_own_precision(zeros):
    ((*_, at),) = samples(read(f"m,hostname=n value=1 {START}{zeros}"))
    assert at == START


def test_a_line_without_a_time_has_that_of_the_one_before_or_the_present():
    before = int(time.time())
    found = samples(read(f"a,hostname=n value=1\nb,hostname=n value=1 {START}\nc,hostname=n value=1"))
    times = {key[2]: key[-1] for key in found}
    assert before <= times["a"] <= time.time()
    assert times["b"] == times["c"] == START


def test_a_second_value_replaces_the_first_and_what_is_no_number_is_unknown():
    text = line("a", 1) + line("a", 2) + line("b", "NaN") + line("c", "+Inf") + line("d", "1e300")
    assert list(samples(read(text)).values()) == [2]


def test_a_body_reads_the_same_as_windows_saves_it():
    clean = usual_tick(START)
    saved = "\ufeff# two ports\n\n" + clean.replace("\n", " \n  ").replace("\n", "\r\n").rstrip()
    assert len(samples(read(clean))) == 41
    assert (samples(read(saved)), read(saved).fault) == (samples(read(clean)), None)


@pytest.mark.parametrize(
    ("bad", "cause"),
    [
        ("cpu_load,hostname=n", "a field such as value=1 must follow, not the end of the line"),
        ("cpu_load,hostname=n value=", "a field such as value=1 must follow, not 'value='"),
        ("cpu_load,hostname=n value=1,5", "a field such as value=1 must follow, not '5'"),
        ('cpu_load,hostname=n value="1"', """its value '"1"' is not a number"""),
        ("cpu_load,hostname=n value=true", "its value 'true' is not a number"),
        ("cpu_load,hostname=n load=1", "it has no field named value, event, log or control"),
        ("cpu_load,hostname=n value=1 noon", "'noon' is not a timestamp"),
        ("cpu_load,hostname=n value=1 -5", "'-5' is not a timestamp"),
        ("cpu_load,hostname=n value=1 5 6", "only a timestamp may follow the fields, not '5 6'"),
        ("cpu_load,type=node value=1 5", "it has no tag hostname"),
        ("cpu_load,hostname=n\x1b value=1 5", r"'n\x1b' is not a printable name of at most 255 characters"),
        ("unheard_of,hostname value=1 5", "a tag such as hostname=node1 must follow, not 'hostname'"),
        ("unheard_of,hostname=n value=abc 5", "its value 'abc' is not a number"),
        (f"m,hostname=n {'a=1,' * 1000}value=1", "it has more than 1000 fields"),
        (",hostname=n value=1 5", "it has no name"),
        ("m,hostname=n\udcff value=1 5", "'n\ufffd' is not UTF-8"),
        (f"m,hostname=n,a={'x' * 5000} value=1 5", "its name and tags are longer than 4096 bytes"),
    ],
    ids=lambda text: ascii(text[:30]),
)
def test_reading_stops_at_a_malformed_line_and_names_it(bad, cause):
    before = parts("ipc", "hwthread", [1] * 50)
    found = read(f"{before}\n{bad}\n{GOOD}".encode(errors="surrogateescape"))
    assert (found.fault, len(samples(found))) == (f"line 52: {cause}", 50)


@pytest.mark.parametrize(
    "other",
    [
        'topproc1,hostname=n value="bash"',
        "ipmi_ok,hostname=n value=true",
        "custom,hostname=n reads=1i,writes=2i",
        "rack_power,type=rack value=12",
        f"custom,hostname=n,device={'x' * 300} value=1",
        'ccmc,hostname=n,loglevel=info log="started"',
        'rapl.limit,hostname=n,method=PUT control="90"',
    ],
    ids=lambda text: text[:20],
)
def test_unknown_metrics_and_other_messages_never_fail_a_body(other):
    found = read(f"{other} {START}\n{GOOD}")
    assert (found.fault, samples(found)) == (None, samples(read(GOOD)))


def test_an_event_keeps_every_character_of_its_json():
    body = {"script": '#!/bin/sh\necho "a\\n b",\tc=é \\\n'}
    ((name, tags, text),) = read(event("job", body, function="start_job")).events
    assert (name, tags["function"], json.loads(text)) == ("job", "start_job", body)


@pytest.mark.parametrize(
    ("limit", "lines", "cause"),
    [
        ("MAX_NODES_PER_BODY", lambda n: line("m", 1, host=f"n{n}"), r"more than \d+ nodes"),
        ("MAX_SERIES_PER_NODE", lambda n: line(f"m{n}", 1), "more than 30 different series"),
        ("MAX_TICKS_PER_BODY", lambda n: line("m", 1, at=START + n), "more than 30 ticks"),
    ],
)
def test_limits_of_a_body(monkeypatch, limit, lines, cause):
    for module in (line_protocol, line_heads):
        monkeypatch.setattr(module, limit, 30, raising=False)
    assert len(samples(read("".join(map(lines, range(30)))))) == 30
    with pytest.raises(TooLargeError, match=cause):
        read("".join(map(lines, range(31))))
