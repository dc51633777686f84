"""A real service on loopback, and a person who answers its cards."""

import os
import re
import socket
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import httpx
import pytest

REPOSITORY = Path(__file__).parents[3]
AGENT_TOKEN = "agent-token-for-the-python-tests"
PERSON_TOKEN = "person-token-for-the-python-tests"
PATIENCE = 120

os.environ.update(
    LANGSMITH_TRACING="false",
    LANGSMITH_TRACING_V2="false",
    LANGCHAIN_TRACING_V2="false",
    OPENAI_AGENTS_DISABLE_TRACING="1",
    NO_PROXY="127.0.0.1",
    HANDOFF_TOKEN=AGENT_TOKEN,
)


def until(condition):
    deadline = time.monotonic() + PATIENCE
    while not (result := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.05)
    return result


def snippet(page, holding):
    """Returns the code of the block in a page of the manual that holds a text."""
    blocks = re.findall(r"```python\n(.*?)```", (REPOSITORY / page).read_text(), re.DOTALL)
    [code] = [block for block in blocks if holding in block]
    return code


def count_lines(code):
    return sum(1 for line in code.splitlines() if line and not line.startswith(("from ", "import ")))


def free_addresses():
    with socket.create_server(("127.0.0.1", 0)) as first, socket.create_server(("127.0.0.1", 0)) as second:
        return [f"127.0.0.1:{listener.getsockname()[1]}" for listener in (first, second)]


def rule_of(future):
    """Returns the rule of the error with which a background call ends, or "ran"."""
    error = future.exception(PATIENCE)
    return "ran" if error is None else getattr(error, "rule", repr(error))


class Service:
    def __init__(self, binary, folder):
        config = folder / "handoff.yaml"
        config.write_text(
            "tokens:\n"
            f"  - {{name: shop-bot, role: agent, token: {AGENT_TOKEN}}}\n"
            f"  - {{name: alice, role: admin, token: {PERSON_TOKEN}}}\n"
        )
        address, nats_address = free_addresses()
        self.url = f"http://{address}"
        self.binary, self.data = binary, folder / "data"
        self.command = [binary, "serve", "--config", config, "--log-level", "error"]
        self.command += ["--listen", address, "--nats-listen", nats_address]
        self.http = httpx.Client(base_url=self.url, headers={"Authorization": f"Bearer {PERSON_TOKEN}"}, timeout=60)

    def start(self):
        self.process = subprocess.Popen([*self.command, "--data", self.data], stdout=subprocess.DEVNULL, env={})
        until(self.is_ready)

    def is_ready(self):
        assert self.process.poll() is None, "the service exited"
        try:
            return self.http.get("/readyz").is_success
        except httpx.TransportError:
            return False

    def kill(self):
        self.process.kill()
        self.process.wait()

    def run(self, *arguments):
        """Runs a command as the person."""
        environment = {"HANDOFF_SERVER": self.url, "HANDOFF_TOKEN": PERSON_TOKEN}
        subprocess.run([self.binary, *arguments], env=environment, check=True)

    def erase(self, card):
        self.run("audit", "erase", card["id"], "--reason", "The customer asked", "--yes")

    def restore_own_backup(self):
        backup = self.data.with_suffix(".zip")
        self.run("backup", backup)
        self.kill()
        secret, self.data = self.data / "secret", self.data.with_name(self.data.name + "-restored")
        self.run("restore", backup, "--data", self.data, "--secret-file", secret)
        self.command += ["--secret-file", secret]
        self.start()

    def cards(self, **query):
        return self.http.get("/v1/handoffs", params={"limit": 1000, **query}).raise_for_status().json()["handoffs"]

    def open_cards(self, count):
        until(lambda: len(self.cards(state="open")) >= count)
        cards = self.cards(state="open")
        assert len(cards) == count
        return cards

    def open_card(self):
        return self.open_cards(1)[0]

    def show(self, card):
        return self.http.get(f"/v1/handoffs/{card['id']}").raise_for_status().json()

    def answer(self, card, decision="continue", note="", values=None):
        """`values` is JSON text, so that its numbers keep their digits."""
        body = f'{{"revision": {card["revision"]}, "decision": "{decision}", "note": "{note}"'
        body += f', "values": {values}}}' if values else "}"
        headers = {"Content-Type": "application/json"}
        reply = self.http.post(f"/v1/handoffs/{card['id']}/resolve", content=body, headers=headers)
        assert reply.is_success, reply.text
        return card


@pytest.fixture(scope="session")
def running_service(tmp_path_factory):
    folder = tmp_path_factory.mktemp("service")
    binary = os.environ.get("HANDOFF_BIN")
    if not binary:
        binary = folder / "handoff"
        subprocess.run(["go", "build", "-o", binary, "./cmd/handoff"], cwd=REPOSITORY, check=True)
    service = Service(binary, folder)
    os.environ["HANDOFF_SERVER"] = service.url
    service.start()
    yield service
    service.kill()


@pytest.fixture
def own_service(running_service, tmp_path):
    service = Service(running_service.binary, tmp_path)
    service.start()
    yield service
    service.kill()


@pytest.fixture
def background():
    with ThreadPoolExecutor() as pool:
        yield pool.submit


@pytest.fixture
def service(running_service, background):
    """Rejects the cards that a test leaves open, which also ends its waits in the background."""
    yield running_service
    for card in running_service.cards(state="open"):
        running_service.answer(card, "reject")
