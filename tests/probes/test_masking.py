from pathlib import Path

import pytest

from probes.masking import HIDDEN, masked
from probes.text import clip, printable

SECRETS = ["hunter2", "Zq8vN3xT0pLw5RkYb7Hd", "9f86d081884c7d659a2feaa0c55ad015", "swordfish"]
COMMON_FORMS = [
    "python worker.py --token {} | tee log",
    "worker --password {} host",
    "worker --api-key={}",
    '{{"token": "{}", "port": 1}}',
    "password: {}",
    "git clone https://{}@host/repo",
    "Authorization: Basic {}",
    "setenv API_TOKEN {}",
    "curl -u name:{} https://host/",
    "https://host/blob?sv=1&sig={}&se=2",
]
FURTHER_FORMS = [
    "+ export AWS_SECRET_ACCESS_KEY={}",
    "PGPASSWORD='{}' psql",
    "#SBATCH --export=ALL,WANDB_API_KEY={},N=1",
    "Command '['worker', '--token', '{}']' returned non-zero exit status 1.",
    r"body {{\"client_secret\": \"{}\"}}",
    "os.environ['HF_TOKEN'] = '{}'",
    "Client(address, authkey={})",
    "ray start --redis-password\t{}",
    "redis://:{}@host:6379/0",
    "http_proxy=http://me:{}@proxy:3128",
    "curl -H 'Authorization: Bearer {}' host",
    "curl -H 'X-Api-Key: {}' host",
    "curl --user=name:{} host",
    "https://host/x?X-Amz-Signature={}",
    "sshpass -p {} ssh n1",
    "mysql -u me -p{} db",
    '<10.0.0.1:9618>#1700000000#7#[Encryption="YES";]{}',
    "claim <10.0.0.1:9618>#1700000000#7#{}",
    "`worker --token {}` comes after the first command",
    "-----BEGIN EC PRIVATE KEY----- {}",
]
HARMLESS = [
    "worker --token-file /home/me/token --password-file pw.txt",
    "BEARER_TOKEN_FILE=/run/user/1000/bt_u1000",
    "token expired",
    "Failed to get credentials: your Kerberos ticket has expired",
    "Failed to request a new token: DAEMON:1:failed to start command",
    "error: token: expired",
    "Invalid token: signature has run out",
    "the bearer token is missing",
    "--token is required",
    "worker --token --verbose",
    "worker --no-password host",
    'worker --token "$API_TOKEN" --password ${PW} --secret $(cat f)',
    "API_TOKEN: unbound variable",
    "export API_TOKEN",
    "API_TOKEN= worker",
    "/etc/passwd: No such file or directory",
    "/etc/ssh/ssh_host_rsa_key: Permission denied",
    "dask worker --tls-key /home/me/key.pem",
    "GOOGLE_APPLICATION_CREDENTIALS=/home/me/gcp.json",
    "Permission denied (publickey,password).",
    "syntax error near unexpected token `('",
    "Munge decode failed: Invalid credential",
    "SEC_DEFAULT_AUTHENTICATION_METHODS = TOKEN, PASSWORD",
    "use_scitoken = true",
    "max_tokens=4096 PWD=/home/me",
    "sched.auth: 3 nodes",
    "job 4815162.pbs01 and 1234_7 on slot1@n1.example.org",
    "expected sha256:9f86d081884c7d659a2feaa0c55ad015a3bf4f1b2b0b822cd15d6c15b0f00a08",
    "commit = '2fd4e1c67a2d28fced849ee1bb76e7391b93eb12'",
    "/scratch/me/.conda/envs/hf_transformers_and_friends/lib/libtorch_cuda.so",
    "ssh://git@host/repo and tcp://10.0.0.1:8786 and https://host:8443/a@b",
    "docker run -u 1000:1000 image",
]


@pytest.mark.parametrize("form", COMMON_FORMS + FURTHER_FORMS)
def test_the_secret_alone_is_hidden(form):
    for secret in SECRETS:
        hidden = masked(form.format(secret))
        assert hidden.replace(" ", "") == form.format(HIDDEN).replace(" ", "")
        assert masked(hidden) == hidden


@pytest.mark.parametrize(
    ("text", "shown"),
    [
        ('--password "two words" -v', '--password "[hidden]" -v'),
        ("PASSWORD=a&b,c;d next", "PASSWORD=[hidden] next"),
        ("http://me:p@ss/w:rd@proxy:3128", "http://me:[hidden]@proxy:3128"),
        ("SECRET_KEY=/Kq8+vN3/xT0", "SECRET_KEY=[hidden]"),
        ("got eyJhbGciOiJIUzI1NiJ9.e30.c2ln here", "got [hidden] here"),
        ("got ghp_" + "aB3" * 12, "got [hidden]"),
    ],
)
def test_awkward_secrets(text, shown):
    assert printable(text) == shown


@pytest.mark.parametrize("text", HARMLESS)
def test_look_alikes_stay_readable(text):
    assert masked(text) == text


def test_a_cut_shows_no_part_of_a_secret():
    line = "git clone https://Zq8vN3xT0pLw5RkYb7Hd@host/repo failed"
    assert not any("Zq8" in printable(clip(line, limit)) for limit in range(4, len(line) + 1))


@pytest.mark.parametrize(
    "piece", ["a", "-", " ", "token", "token=", "--key ", '\\"', "://a:", "eyJ-", "#[", "mysql ", " -u", "=,"]
)
def test_hostile_text_ends(piece):
    """A rule that took quadratic time would run for many minutes."""
    text = "curl bearer auth mysql eyj :// #[ key\n" + piece * (100_000 // len(piece)) + "\n--token hunter2"
    assert masked(text).endswith(HIDDEN)


def test_our_own_advice_stays_readable():
    page = (Path(__file__).parents[2] / "docs/findings.md").read_text()
    assert masked(page) == page
