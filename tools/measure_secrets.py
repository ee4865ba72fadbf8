#!/usr/bin/env python3
"""Measures the removal of undeclared secrets in both directions, through the built binary.

Leaks: made-up secrets in the places where programs put them. False masks: this machine's manual
pages and help texts, which hold no real secret. The places and their forms are model-labelled.
"""

import argparse
import gzip
import json
import random
import re
import shutil
import string
import subprocess
import tempfile
import uuid
from collections.abc import Callable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import quote

Form = Callable[[random.Random], str]
LETTERS_AND_DIGITS = string.ascii_letters + string.digits
WORDS = "maple otter violet harbor copper meadow falcon ember pebble walnut lantern tundra".split()


def drawn(alphabet: str, size: int, prefix: str = "") -> Form:
    return lambda dice: prefix + "".join(dice.choices(alphabet, k=size))


TOKENS: dict[str, Form] = {
    "hex": drawn("0123456789abcdef", 32),
    "letters and digits": drawn(LETTERS_AND_DIGITS, 24),
    "base64": drawn(LETTERS_AND_DIGITS + "+/", 40),
    "prefixed": drawn(LETTERS_AND_DIGITS + "-_", 28, "acme_"),
    "uuid": lambda dice: str(uuid.UUID(int=dice.getrandbits(128), version=4)),
}
PASSWORDS: dict[str, Form] = {
    "generated": drawn(LETTERS_AND_DIGITS, 16),
    "symbols": lambda dice: "K7" + drawn(LETTERS_AND_DIGITS + "!#$%^*+~", 14)(dice) + "z",
    "word and digits": lambda dice: f"{dice.choice(WORDS).title()}{dice.randrange(1000, 9999)}!",
    "words": lambda dice: "-".join(dice.sample(WORDS, 4)),
}
# "@@" stands for the secret, and "%%" for it URL-encoded.
TOKEN_PLACES = [
    '{"access_token":"@@","token_type":"bearer"}',
    '{\n  "refreshToken": "@@"\n}',
    '{"body": "{\\"api_key\\":\\"@@\\"}"}',
    "{'token': '@@'}",
    '{"Credentials": {"SecretAccessKey": "@@"}}',
    '{"auths": {"registry.test": {"identitytoken": "@@"}}}',
    "github.test:\n    oauth_token: @@",
    "users:\n- user:\n    token: @@",
    "    client-key-data: @@",
    "[default]\naws_session_token = @@",
    'api_key = "@@"',
    "//registry.test/:_authToken=@@",
    "export SLACK_TOKEN=@@",
    "STRIPE_KEY=@@",
    "SECRET_KEY_BASE=@@",
    "<SessionToken>@@</SessionToken>",
    '<add key="ApiKey" value="@@" />',
    "GET /v1/items?limit=5&api_key=%% HTTP/1.1",
    "https://app.test/callback#access_token=%%&state=x",
    "https://bucket.test/a?X-Amz-Expires=60&X-Amz-Signature=%%",
    "> X-Api-Key: @@",
    "> PRIVATE-TOKEN: @@",
    "> Authorization: Bearer @@",
    "> Authorization: ApiKey @@",
    "< Set-Cookie: session=@@; Path=/; HttpOnly",
    "Endpoint=sb://a.test/;SharedAccessKeyName=root;SharedAccessKey=@@",
    "https://oauth2:%%@git.test/a/b.git",
    "+ deploy --token @@ --region west",
    'level=info msg="signed in" api_token=@@ user=ann',
    "Your API key is @@",
    "Access token: @@",
    '\x1b[1;34m"token"\x1b[0m: \x1b[32m"@@"\x1b[0m',
    "| api_key | @@ |",
    # Nothing names these.
    "Created deploy key ci (@@)",
]
PASSWORD_PLACES = [
    '{"user": "ann", "password": "@@"}',
    '{"name": "DB_PASSWORD", "value": "@@"}',
    "database:\n  password: @@\n  port: 5432",
    "  - name: POSTGRES_PASSWORD\n    value: '@@'",
    "password: |\n  @@\nuser: ann",
    "[oauth]\nclient_secret = @@",
    "spring.datasource.password=@@",
    "DB_PASS=@@",
    'declare -x PGPASSWORD="@@"',
    "'password' => '@@',",
    "Config(user='ann', password='@@')",
    "<server><password>@@</password></server>",
    '<wsse:Password Type="text"><![CDATA[@@]]></wsse:Password>',
    '<login user="ann" password="@@"/>',
    "grant_type=password&username=ann&password=%%&scope=all",
    'Content-Disposition: form-data; name="password"\r\n\r\n@@\r\n--x--',
    "postgres://app:%%@db.test:5432/orders",
    "cannot reach redis://:%%@cache.test:6379: refused",
    "jdbc:mysql://db.test/a?user=ann&password=%%",
    "Server=db.test;User Id=ann;Password=@@;Encrypt=true",
    "host=db.test user=ann password=@@ dbname=a",
    "+ mysql --user=ann --password=@@",
    "+ tool login --password @@",
    "+ curl -u ann:@@ https://a.test",
    "machine a.test login ann password @@",
    "requirepass @@",
    "+ mysql -uann -p@@ orders",
    "ann:@@@tcp(db.test:3306)/orders",
    "<key>Password</key>\n<string>@@</string>",
    '{"password":\n  "@@"}',
    "CREATE USER ann WITH PASSWORD '@@';",
    "CREATE USER 'ann' IDENTIFIED BY '@@';",
    "Password: @@",
    "The generated password is: @@",
    # Nothing names this.
    "db.test:5432:orders:app:@@",
]
HELPFUL_PROGRAMS = """apt-get aws bash cargo clang cmake cp curl date diff docker dpkg find gcc gdb
    git go gpg grep gzip htpasswd jq kubectl ls make mount mysql node npm openssl passwd perl pip
    psql python3 redis-cli rsync sed sort sqlite3 ssh ssh-keygen sudo tar tmux unzip useradd vim
    wget xz zip""".split()
MARK = re.compile("<redacted>|<secret:")


@dataclass
class Sample:
    place: str
    form: str
    secret: str

    @property
    def text(self) -> str:
        return self.place.replace("%%", "\0").replace("@@", self.secret).replace("\0", self.encoded)

    @property
    def encoded(self) -> str:
        return quote(self.secret, safe="")

    def leaks_in(self, stored: str) -> bool:
        """Whether 8 of its characters in a row are left."""
        forms = (self.secret, self.encoded)
        return any(form[at:][:8] in stored for form in forms for at in range(len(form) - 7))


def samples(seed: int) -> list[Sample]:
    dice = random.Random(seed)
    groups = ((TOKEN_PLACES, TOKENS), (PASSWORD_PLACES, PASSWORDS))
    return [
        Sample(place, name, form(dice))
        for places, forms in groups
        for place in places
        for name, form in forms.items()
    ]


def run(retake: Path, folder: Path, script: str) -> Any:
    scenario = {
        "script": script,
        "stdio": "pipes",
        "normalization": {"pids": False, "paths": False},
        "limits": {"output_bytes": 64_000_000},
        "timeout_ms": 600_000,
        "idle_timeout_ms": 600_000,
    }
    (folder / "it.retake.json").write_text(json.dumps(scenario))
    command = [str(retake), "run", "it.retake.json"]
    return json.loads(subprocess.run(command, cwd=folder, check=True, capture_output=True).stdout)


def find_leaks(retake: Path, all_samples: list[Sample]) -> list[Sample]:
    """Each sample is a file of its own, which the run copies."""
    with tempfile.TemporaryDirectory() as name:
        folder = Path(name)
        for number, sample in enumerate(all_samples):
            (folder / f"{number}.txt").write_text(sample.text + "\n")
        capture = run(retake, folder, "cp {{scenario_dir}}/*.txt .")
    stored = {one["path"]: "\n".join(one["after"]["text"]) for one in capture["filesystem_effects"]}
    return [one for number, one in enumerate(all_samples) if one.leaks_in(stored[f"{number}.txt"])]


def manual_pages(most: int | None) -> Iterator[str]:
    """Their sources without markup, since formatting them all would take an hour."""
    paths = sorted(path for path in Path("/usr/share/man").glob("man?/*.gz") if path.is_file())
    paths = [path for path in paths if not path.is_symlink()]
    for path in paths[:: max(1, len(paths) // most)] if most else paths:
        text = gzip.decompress(path.read_bytes()).decode(errors="replace")
        text = re.sub(r"\\f(\[\w*]|\(..|.)|\\[&%:|^/,]|^\.\w+ *", "", text, flags=re.MULTILINE)
        text = re.sub(r"\\\*?\((aq|Aq|cq|oq)", "'", re.sub(r"\\\((dq|lq|rq)", '"', text))
        yield text.replace("\\-", "-").replace("\\e", "\\").replace("\\ ", " ")


def help_texts(retake: Path) -> Iterator[str]:
    """The programs run in retake's sandbox, and their output goes to a file that is not masked."""
    names = " ".join(name for name in HELPFUL_PROGRAMS if shutil.which(name))
    with tempfile.TemporaryDirectory() as name:
        script = f"for name in {names}; do timeout 20 $name --help; done 2>&1; curl --help all"
        scenario = {"script": script, "stdio": "pipes", "normalization": {"tokens": False}}
        path = Path(name) / "it.retake.json"
        path.write_text(json.dumps({**scenario, "timeout_ms": 300_000, "idle_timeout_ms": 60_000}))
        done = subprocess.run([str(retake), "run", str(path)], check=True, capture_output=True)
    yield "\n".join(json.loads(done.stdout)["streams"]["stdout"])


def masked_lines(retake: Path, texts: list[str]) -> list[tuple[str, str]]:
    """Each line that has a placeholder once stored, after the line that it probably was."""
    text = "\n".join(texts)
    with tempfile.TemporaryDirectory() as name:
        (Path(name) / "text").write_text(text)
        stored = run(retake, Path(name), "cat {{scenario_dir}}/text")["streams"]["stdout"]
    lines = text.split("\n")
    gone = sorted(set(lines) - set(stored))
    pairs = []
    for line in stored:
        if MARK.search(line) and line not in lines:
            shape = re.compile(re.escape(line).replace("<redacted>", ".*"))
            pairs.append((next((old for old in gone if shape.fullmatch(old)), "?"), line))
    return pairs


def report_masks(retake: Path, title: str, texts: list[str]) -> None:
    pairs = []
    for start in range(0, len(texts), 500):
        pairs += masked_lines(retake, texts[start:][:500])
    lines = sum(text.count("\n") + 1 for text in texts)
    print(f"{title}: {len(pairs)} of {lines} lines masked, {len(set(pairs))} distinct")
    for old, _ in sorted(set(pairs)):
        print(f"  {old.strip()[:160]!r}")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("retake", type=Path)
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--pages", type=int, help="about this many manual pages; all by default")
    arguments = parser.parse_args()
    retake = arguments.retake.resolve()
    all_samples = samples(arguments.seed)
    leaks = find_leaks(retake, all_samples)
    print(f"made-up secrets: {len(leaks)} of {len(all_samples)} leak")
    for sample in leaks:
        print(f"  {sample.form}: {sample.text!r}")
    report_masks(retake, "help texts", list(help_texts(retake)))
    pages = list(manual_pages(arguments.pages))
    report_masks(retake, f"{len(pages)} manual pages", pages)


if __name__ == "__main__":
    main()
