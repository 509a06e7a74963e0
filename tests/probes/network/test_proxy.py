import pytest

from probes.network.proxy import read

HOSTS = ["10.1.0.1", "fd01::1", "login.example.org"]


@pytest.mark.parametrize(
    ("url", "shown"),
    [
        ("http://proxy:3128/", "proxy:3128"),
        ("proxy", "proxy"),
        ("socks5://[fd00::9]:1080", "[fd00::9]:1080"),
        ("http://alice:secret@proxy:3128", "proxy:3128"),
        ("alice:se@cret@proxy:3128", "proxy:3128"),
        ("http://alice:123/secret@proxy", ""),
        ("http://proxy/?key=x@secret", ""),
        ("http://proxy/secret", ""),
        ("http://alice:secret", ""),
    ],
)
def test_only_a_proxy_s_host_and_port_are_kept(url, shown):
    assert read({"http_proxy": url}, HOSTS).proxies == {"http_proxy": shown}


@pytest.mark.parametrize(
    ("no_proxy", "exempt"),
    [
        ("", []),
        ("*", HOSTS),
        ("localhost, 10.1.0.1", ["10.1.0.1"]),
        ("10.1.0.10,0.1,ample.org,10.2.0.0/16", []),
        ("10.0.0.0/8,[fd01::1]", ["10.1.0.1", "fd01::1"]),
        (".Example.org", ["login.example.org"]),
    ],
)
def test_what_no_proxy_covers(no_proxy, exempt):
    assert read({"ALL_PROXY": "proxy", "NO_PROXY": no_proxy}, HOSTS).exempt == exempt


def test_an_empty_lower_case_name_turns_a_proxy_off():
    assert not read({"http_proxy": "", "HTTP_PROXY": "proxy"}, HOSTS).proxies
