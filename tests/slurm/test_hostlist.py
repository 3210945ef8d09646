import pytest
from hypothesis import given
from hypothesis import strategies as st

from jobgauge.slurm.spelling.hostlist import expand_hosts


@pytest.mark.parametrize(
    ("text", "hosts"),
    [
        ("node1", "node1"),
        ("node[08-10,12],gpu-a.example", "node08 node09 node10 node12 gpu-a.example"),
        ("node[9-10]", "node9 node10"),
        ("r[1-2]n[3-4]", "r1n3 r1n4 r2n3 r2n4"),
        ("n[1-2]-ib", "n1-ib n2-ib"),
        ("b,a,b", "b a"),
        ("None assigned", ""),
        ("(null)", ""),
    ],
)
def test_a_host_list_names_each_host_once(text, hosts):
    assert expand_hosts(text) == tuple(hosts.split())


def test_a_padded_range_may_outgrow_its_padding():
    assert expand_hosts("n[08-101]") == tuple(f"n{number:02}" for number in range(8, 102))


@given(st.integers(0, 120), st.integers(0, 1000), st.integers(1, 4))
def test_a_range_keeps_the_width_of_its_first_number(first, more, width):
    hosts = expand_hosts(f"n[{first:0{width}}-{first + more:0{width}}]")
    assert hosts == tuple(f"n{number:0{width}}" for number in range(first, first + more + 1))


@pytest.mark.parametrize(
    "text", ["n[1-", "n[3-1]", "n[]", "n[1,,2]", "a b", "a,", "@all", "n*", "a!b", "n" * 256]
)
def test_anything_else_is_refused(text):
    with pytest.raises(ValueError, match="is not a host list"):
        expand_hosts(text)


@pytest.mark.parametrize("text", ["n[1-999999999999]", "a[1-1000]b[1-1000]", "a[1-150000],b[1-150000]"])
def test_a_huge_list_is_refused_before_it_is_expanded(text):
    with pytest.raises(ValueError, match="more than 200000 hosts"):
        expand_hosts(text)
