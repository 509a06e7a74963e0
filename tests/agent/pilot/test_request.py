import pytest

from agent.pilot import api
from agent.pilot.arguments import BadUsage, parse
from agent.pilot.request import parse_addresses
from agent.pilot.worker import fill_in_address


@pytest.mark.parametrize(
    ("text", "host", "port"),
    [
        ("login-1.example:50000", "login-1.example", 50000),
        ("http://10.1.0.1:80/", "10.1.0.1", 80),
        ("[fd00::1]:7", "fd00::1", 7),
        ("tcp://[fe80::1%ib0]:7", "fe80::1%ib0", 7),
        ("http://fd00:0:0:0:0:0:0:1:50000", "fd00:0:0:0:0:0:0:1", 50000),
        ("<cm:9618?sock=collector>", "cm", 9618),
        ("cm:9618?sock=collector1-40", "cm", 9618),
        ("<[fd00::1]:9618?addrs=[fd00--1]-9618+10.1.0.1-9618&noUDP>", "fd00::1", 9618),
    ],
)
def test_an_address_is_read_and_keeps_its_spelling(text, host, port):
    assert parse_addresses(f" {text},,{text}\r\n") == [(text, host, port)]


def test_a_range_of_ports_is_one_address_a_port():
    assert [each.text for each in parse_addresses("cm:9620-9621?sock=x")] == [
        "cm:9620?sock=x",
        "cm:9621?sock=x",
    ]


@pytest.mark.parametrize(
    ("words", "message"),
    [
        ([], "name a command"),
        (["pick", ","], "is empty"),
        (["pick", "cm:9660-9620"], "must go upwards"),
        (["pick", "cm:1-65535"], "at most 256 ports"),
        (["pick", "<cm:9618"], "is not host:port"),
        (["pick", "login"], "'login' is not host:port"),
        (["pick", "http://login"], "is not host:port"),
        (["pick", "a:1,b:65536"], "the port of 'b:65536'"),
        (["pick", "fd00::1:80"], r"written \[fd00::1\]"),
        (["pick", "[login]:80"], "is not host:port"),
        (["pick", "$(id):80"], "neither a name nor an address"),
        (["pick", ",".join(f"a:{port}" for port in range(1, 300))], "too many"),
        (["pick", "a:1", "--dial-timeout", "nan"], "not a number of seconds"),
        (["exec", "a:1"], "needs `-- COMMAND`"),
        (["check", "--fail-on", "net.droped"], "did you mean net.dropped"),
    ],
)
def test_bad_input_is_named(words, message):
    with pytest.raises(BadUsage, match=message):
        parse(words)


@pytest.mark.parametrize(
    ("name", "value"),
    [
        ("addresses", [("h", 1)]),
        ("addresses", None),
        ("addresses", b"h:1"),
        ("env", None),
        ("env", [1]),
        ("run", 3),
    ],
)
def test_python_callers_get_a_value_error_for_a_wrong_type(name, value, dead):
    for function in (api.check,) if name == "env" else (api.check, api.pick):
        with pytest.raises(ValueError, match=f"^{name} takes"):
            function(**{"addresses": dead, name: value})


def test_a_value_typed_in_place_of_a_name_is_not_repeated():
    with pytest.raises(BadUsage, match="NAME or NAME=VALUE") as caught:
        parse(["check", "--env", "s3cr3t/value"])
    assert "s3cr3t" not in str(caught.value)


def test_the_workers_words_pass_untouched_but_for_the_three_fields():
    options = parse(["exec", "[::1]:7", "--", "w", "--", "--run", "{address} {host} {port}", "{x} {}", ""])
    command = fill_in_address(options.worker, options.addresses[0])
    assert command == ["w", "--", "--run", "[::1]:7 ::1 7", "{x} {}", ""]
