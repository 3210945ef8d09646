from jobgauge.identity.throttle import for_address


def test_an_ipv6_network_counts_as_one_address():
    assert for_address("2001:db8::1") == for_address("2001:db8::2") != for_address("2001:db8:0:1::1")
    assert for_address("::ffff:192.0.2.1") == for_address("192.0.2.1") != for_address("::ffff:192.0.2.2")
