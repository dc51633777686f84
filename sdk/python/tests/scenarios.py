"""What every adapter must do. Each framework's test file subclasses Scenarios and supplies a `shop`.

A shop is an agent with a scripted model: it reads an order, asks for the refunds of each of
`turns`, and ends by repeating the results that it got. `refund_order` logs each payment to a file.
"""

import json
import os
import subprocess
import sys
import uuid

import pytest
from conftest import PATIENCE, rule_of

from handoff import AsyncHandoff, Handoff, HandoffError, Ticket

IBAN = "DE89370400440532013000"


class BaseShop:
    asks = handoff = None

    @property
    def run_options(self):
        return {"requested_by": "bob", "card": {"labels": {"shop": "eu"}}}

    def __init__(self, folder):
        self.folder = folder
        self.saved = folder / "saved-run"
        self.script = folder / "script.json"
        self.ledger = folder / "ledger"

    def start(self, *turns):
        """Runs to the first pause, and saves the run."""
        self.plan(*turns)
        self.begin()

    def plan(self, *turns):
        self.script.write_text(json.dumps({"run": str(uuid.uuid4()), "turns": turns}))
        self.ledger.touch()

    @property
    def run(self):
        return json.loads(self.script.read_text())["run"]

    def calls_after(self, results):
        """Returns the model's next calls as (id, tool, arguments)."""
        turns = [[("read", "get_order", {"order": "1042"})]]
        for orders in json.loads(self.script.read_text())["turns"]:
            arguments = [{"order": order, "amount": 400, "iban": IBAN} for order in orders]
            turns.append([(f"call_{i}", "refund_order", each) for i, each in enumerate(arguments)])
        for turn in turns:
            if results == 0:
                return turn
            results -= len(turn)
        return []

    def pay(self, order, amount, iban):
        assert iban == IBAN
        if order == "broken":
            raise ValueError("the bank said no")
        if order == "slow":
            raise TimeoutError
        with self.ledger.open("a") as ledger:
            ledger.write(f"{order}:{amount:g}\n")
        return f"Refunded order {order}"

    def paid(self):
        return sorted(self.ledger.read_text().split())


class Scenarios:
    def test_an_approval_runs_the_call_and_its_note_reaches_the_model(self, service, shop):
        shop.start(["1042"])
        card = service.open_card()
        assert card["card"]["goal"] == "The user asked: Refund order 1042"
        assert card["card"]["labels"] == {"run": shop.run, "shop": "eu"}
        assert card["card"]["ask"]["requested_by"] == "bob"
        steps = [(step["operation"], step["changed_state"]) for step in card["card"]["actions"]]
        assert steps == [("get_order", False), ("refund_order", False)]
        with pytest.raises(TimeoutError):
            shop.resume(timeout=0)
        assert shop.paid() == []
        service.answer(card, note="apologise too")
        assert "apologise too" in shop.resume()
        assert shop.paid() == ["1042:400"]
        report = service.show(card)["report"]
        assert (report["result"], report["summary"]) == ("success", "Refunded order 1042")

    def test_an_edit_runs_and_reaches_the_model_and_the_next_card(self, service, shop):
        shop.start(["1042"], ["1042"])
        first = service.answer(service.open_card(), values='{"amount": 40.5}')
        assert shop.resume() is None
        second = service.open_card()
        assert second["id"] != first["id"]
        assert "amount=40.5" in second["card"]["actions"][1]["target"]
        service.answer(second, "reject")
        assert '{"amount": 40.5}' in shop.resume()
        assert shop.paid() == ["1042:40.5"]

    def test_a_rejection_reaches_the_model_and_the_next_card(self, service, shop):
        shop.start(["1042"], ["1043"])
        service.answer(service.open_card(), "reject", "refunded last week")
        shop.resume()
        second = service.open_card()
        assert second["card"]["actions"][1]["changed_state"] is False
        Handoff().withdraw(Ticket(second["id"], second["revision"]))
        said = shop.resume()
        assert "alice rejected this. Note from alice: refunded last week" in said
        assert "withdrawn" in said
        assert shop.paid() == []

    def test_a_failure_is_reported_and_reaches_the_model(self, service, shop):
        shop.start(["broken"])
        card = service.answer(service.open_card())
        assert "the bank said no" in shop.resume()
        assert service.show(card)["report"]["result"] == "failed"

    def test_a_call_that_timed_out_may_have_been_made(self, service, shop):
        shop.start(["slow"], ["1043"])
        card = service.answer(service.open_card())
        shop.resume()
        assert service.show(card)["report"]["result"] == "unknown"
        assert service.open_card()["card"]["actions"][1]["changed_state"] is None

    def test_a_service_that_is_down_is_no_approval(self, service, shop):
        shop.start(["1042"])
        service.answer(service.open_card())
        shop.handoff = Handoff(timeout=0)
        service.kill()
        try:
            with pytest.raises(HandoffError, match="unavailable"):
                shop.resume(wait=False)
        finally:
            service.start()
        assert shop.paid() == []
        shop.handoff = None
        shop.resume()
        assert shop.paid() == ["1042:400"]

    def test_an_erased_approval_runs_nothing(self, service, shop):
        shop.start(["1042"])
        service.erase(service.answer(service.open_card(), values='{"amount": 40}'))
        assert "not approved. The card was erased" in shop.resume()
        assert shop.paid() == []

    def test_an_edit_that_the_tool_refuses_is_not_run(self, service, shop):
        shop.asks = {"refund_order": {"fields": {"amount": {"type": "string"}}}}
        shop.start(["1042"])
        card = service.answer(service.open_card(), values='{"amount": "a lot"}')
        shop.resume()
        assert shop.paid() == []
        assert service.show(card)["report"]["result"] == "failed"

    def test_another_process_finds_the_run_in_the_feed_and_resumes_it(self, service, shop):
        shop.start(["1042"])
        card = service.answer(service.open_card(), values='{"amount": 40}')
        entry = next(entry for entry in Handoff().answers() if entry.id == card["id"])
        assert entry.card["labels"]["run"] == shop.run
        command = [sys.executable, sys.modules[type(shop).__module__].__file__, shop.folder, shop.variant]
        environment = {**os.environ, "PYTHONPATH": os.pathsep.join(sys.path)}
        done = subprocess.run(command, env=environment, capture_output=True, text=True, timeout=3 * PATIENCE)
        assert '{"amount": 40}' in done.stdout, done.stderr
        assert shop.paid() == ["1042:40"]

    def test_a_repeated_step_finds_its_card_even_if_drafting_failed_at_first(self, service, shop, monkeypatch):
        def fail(*_, **__):
            raise HandoffError("bad_transcript", "unreadable")

        with monkeypatch.context() as patch:
            patch.setattr(AsyncHandoff, "draft", fail)
            shop.start(["1042"])
        card = service.answer(service.open_card())
        assert card["snapshot"]["unknown_steps"]
        shop.repeat_step()
        assert shop.paid() == []
        assert service.cards(state="open") == []
        shop.resume()
        assert shop.paid() == ["1042:400"]

    def test_changed_arguments_are_asked_about_again(self, service, shop):
        shop.start(["1042"])
        service.answer(service.open_card())
        shop.change_amount(4000)
        assert shop.resume(wait=False) is None
        assert shop.paid() == []
        card = service.open_card()
        assert card["card"]["ask"]["arguments"]["amount"] == 4000
        service.answer(card)
        shop.resume()
        assert shop.paid() == ["1042:4000"]

    def test_two_calls_at_once_have_an_answer_each(self, service, shop):
        shop.start(["1042", "1043"])
        first, second = sorted(service.open_cards(2), key=lambda card: card["card"]["ask"]["arguments"]["order"])
        assert [other["id"] for other in service.show(first)["group"]] == [second["id"]]
        service.answer(second, values='{"amount": 7}')
        assert shop.resume(wait=False) is None
        assert "consumed_at" not in service.show(second)
        service.answer(first, "reject", "wrong order")
        assert "wrong order" in shop.resume()
        assert shop.paid() == ["1043:7"]

    def test_two_workers_run_each_call_once(self, service, shop, background):
        shop.start(["1042", "1043"])
        cards = service.open_cards(2)
        workers = [background(shop.resume, loaded=shop.load()) for _ in range(2)]
        for card in cards:
            service.answer(card)
        assert sorted(map(rule_of, workers)) == ["consumed", "ran"]
        assert shop.paid() == ["1042:400", "1043:400"]
        assert [service.show(card)["report"]["result"] for card in cards] == ["success", "success"]
