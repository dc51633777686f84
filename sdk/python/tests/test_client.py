import asyncio
import inspect
import pickle
import uuid
from contextlib import contextmanager
from dataclasses import dataclass
from decimal import Decimal

import httpx
import pytest
from conftest import PATIENCE, rule_of, until

from handoff import AsyncHandoff, Handoff, HandoffError, NotApproved

IBAN = "DE89370400440532013000"
CANCELLED_SHIPMENT = [
    {"role": "user", "content": "Stop order 1042"},
    {"role": "assistant", "tool_calls": [{"id": "1", "function": {"name": "cancel_shipment", "arguments": "{}"}}]},
    {"role": "tool", "tool_call_id": "1", "content": "Cancelled"},
]


@contextmanager
def fails(rule, kind=HandoffError):
    with pytest.raises(HandoffError) as caught:
        yield
    assert (type(caught.value), caught.value.rule) == (kind, rule)


def refund_card(amount=400):
    return {"goal": "Refund", "ask": {"tool": "refund", "arguments": {"amount": amount, "id": uuid.uuid4()}}}


@pytest.fixture(params=["blocking", "async"])
def call(request, service):
    """Calls a method of either client."""
    if request.param == "blocking":
        return lambda method, *args, **kwargs: getattr(Handoff(), method)(*args, **kwargs)
    return lambda method, *args, **kwargs: asyncio.run(getattr(AsyncHandoff(), method)(*args, **kwargs))


def test_an_approval_is_consumed_once_and_reported(service, call):
    ticket = call("send", refund_card())
    with pytest.raises(TimeoutError):
        call("wait", ticket, timeout=0)
    with fails("not_approved", NotApproved):
        call("consume", ticket)
    card = service.answer(service.open_card(), note="fine")
    assert call("wait", ticket).note == "fine"
    assert call("consume", ticket).by == "alice"
    with fails("consumed"):
        call("consume", ticket)
    call("report", ticket, "success", "слово " * 663 + "ghp_" + "a1B2" * 9)
    assert service.show(card)["report"]["summary"] == "слово " * 663 + "…"


def test_a_withdrawal_or_a_revision_is_no_approval(service, call):
    key = str(uuid.uuid4())
    first, second = call("send", refund_card(), key=key), call("send", refund_card(), key=key)
    with pytest.raises(HandoffError):
        call("withdraw", first)
    call("withdraw", second)
    with fails("revised"):
        call("wait", first)
    with fails("withdrawn", NotApproved):
        call("wait", second)


def test_an_erased_approval_is_none(service, call):
    ticket = call("send", refund_card())
    service.erase(service.answer(service.open_card()))
    for method in ("wait", "consume"):
        with fails("erased", NotApproved):
            call(method, ticket)
    for status in (call("get", ticket), next(entry for entry in Handoff().answers() if entry.id == ticket.id)):
        assert (status.erased, status.card, status.answer) == (True, None, None)


def test_an_erased_approval_is_none_after_a_revision_too(service, call):
    key = str(uuid.uuid4())
    ticket = call("send", refund_card(), key=key)
    service.erase(service.answer(service.open_card()))
    call("send", refund_card(), key=key)
    with fails("revised"):
        call("wait", ticket)


def test_a_call_that_was_made_is_not_denied_once_its_card_is_erased(service, call):
    ticket = call("send", refund_card())
    card = service.answer(service.open_card())
    call("consume", ticket)
    service.erase(card)
    with fails("consumed"):
        call("wait", ticket)


def test_an_approval_from_before_a_restore_runs_nothing(background, own_service, monkeypatch):
    service, send, restored = own_service, httpx.Client.send, []

    def restore_before_the_reply(client, request, **options):
        response = send(client, request, **options)
        if request.url.path.endswith("/consume") and not restored:
            restored.append(service.restore_own_backup())
            raise httpx.ReadError("lost")
        return response

    monkeypatch.setattr(httpx.Client, "send", restore_before_the_reply)
    result = background(Handoff(service.url).approve(lambda: pytest.fail("it ran")))
    service.answer(service.open_card())
    assert rule_of(result) == "restored"
    assert not isinstance(result.exception(), NotApproved)


@pytest.mark.parametrize(
    ("status", "body", "rule"),
    [(503, "", "unavailable"), (200, "<p>Sign in</p>", "bad_reply"), (200, '{"ok": true}', "bad_reply")],
)
def test_another_servers_reply_is_no_approval(monkeypatch, status, body, rule):
    monkeypatch.setattr(httpx.Client, "send", lambda *_: httpx.Response(status, text=body))
    with fails(rule):
        Handoff(timeout=0).approve(lambda: pytest.fail("it ran"))()


def test_an_expiry_is_no_approval(service):
    refund = Handoff().approve(expires_after="1s")(lambda: pytest.fail("it ran"))
    with pytest.raises(NotApproved) as caught:
        refund()
    assert caught.value.rule == "expired"


def test_input_and_choices_come_back_as_typed(service, call, background):
    asked = background(call, "ask", "Where to?", {"mail": {"type": "string"}, "sum": {"type": "number"}})
    service.answer(service.open_card(), values='{"mail": "ann@example.com", "sum": 0.12345678901234567890}')
    assert asked.result(PATIENCE).values == {"mail": "ann@example.com", "sum": Decimal("0.12345678901234567890")}
    for choices in (["card", "credit"], {"card": "To the card", "credit": "As store credit"}):
        chosen = background(call, "choose", "How?", choices)
        service.answer(service.open_card(), values='{"choice": "credit"}')
        assert chosen.result(PATIENCE) == "credit"


def test_cancelling_withdraws_a_card_without_a_key(service, monkeypatch):
    async def cancelled(*_, **__):
        asyncio.current_task().cancel()
        await asyncio.sleep(PATIENCE)

    monkeypatch.setattr(AsyncHandoff, "wait", cancelled)
    with pytest.raises(asyncio.CancelledError):
        asyncio.run(AsyncHandoff().ask("Why?"))
    assert service.cards()[0]["state"] == "withdrawn"


@pytest.mark.parametrize(("history", "changed"), [(CANCELLED_SHIPMENT, True), ([7], None), ([object()], None)])
def test_a_history_becomes_the_steps_or_they_are_unknown(service, background, history, changed):
    background(Handoff().ask, "What now?", history=history)
    assert service.open_card()["card"]["actions"][0]["changed_state"] is changed


def test_giving_up_withdraws_only_a_card_without_a_key(service):
    for key in (None, str(uuid.uuid4())):
        with pytest.raises(TimeoutError):
            Handoff().choose("Which?", ["a", "b"], key=key, timeout=0)
        assert len(service.cards(state="open")) == (key is not None)


def test_faults_name_their_cause(service):
    with pytest.raises(HandoffError, match="goal") as caught:
        Handoff().send({"ask": {"tool": "refund"}})
    assert caught.value.rule == "required"
    with pytest.raises(HandoffError, match="token"):
        Handoff(token="wrong").send(refund_card())
    with pytest.raises(TypeError, match="object is not JSON"):
        Handoff().approve(lambda thing: None)(object())
    with pytest.raises(TypeError, match="amont"):
        Handoff().approve(fields={"amont": {"type": "number"}})(lambda amount: None)


def test_a_wait_outlives_the_service_and_downtime_is_no_approval(service, background, caplog):
    waiting = background(Handoff().wait, Handoff().send(refund_card()))
    service.kill()
    try:
        until(lambda: "retrying" in caplog.text)
        with pytest.raises(HandoffError) as caught:
            Handoff(timeout=0).approve(lambda: pytest.fail("it ran"))()
        assert caught.value.rule == "unavailable"
    finally:
        service.start()
    service.answer(service.open_card())
    assert waiting.result(PATIENCE).decision == "continue"


def test_lost_replies_make_no_second_card_and_lose_no_approval(service, background, monkeypatch):
    send, lost = httpx.Client.send, set()

    def lose_each_first_reply(client, request, **options):
        response = send(client, request, **options)
        if client is not service.http and request.url.path not in lost:
            lost.add(request.url.path)
            raise httpx.ReadError("lost")
        return response

    monkeypatch.setattr(httpx.Client, "send", lose_each_first_reply)
    before = len(service.cards())
    result = background(Handoff().approve(lambda amount: amount), 400)
    card = service.answer(service.open_card())
    assert result.result(PATIENCE) == 400
    assert len(lost) == 4
    assert len(service.cards()) == before + 1
    assert (service.show(card)["revision"], service.show(card)["report"]["result"]) == (1, "success")


def test_the_feed_goes_on_from_a_cursor(service, background):
    client = Handoff()
    client.withdraw(withdrawn := client.send(refund_card()))
    cursor = next(entry for entry in client.answers() if entry.id == withdrawn.id).cursor
    following = background(next, (entry for entry in client.answers(cursor) if "labels" in (entry.card or {})))
    ticket = client.send({**refund_card(), "labels": {"run": "r-1"}})
    service.answer(service.open_card(), "reject")
    entry = following.result(PATIENCE)
    assert (entry.id, entry.card["labels"], entry.answer.decision) == (ticket.id, {"run": "r-1"}, "reject")

    client.withdraw(last := client.send(refund_card()))
    first = next(entry for entry in client.answers(cursor) if entry.id == ticket.id)
    assert next(entry for entry in client.answers(first.cursor) if entry.id == last.id).state == "withdrawn"


@dataclass
class Account:
    iban: str


@pytest.mark.parametrize("is_async", [False, True])
def test_the_wrapper_runs_the_edit_over_unmasked_arguments(service, background, is_async):
    def pay(account, /, amount, rate=0.5, *, count=1):
        return account.iban, amount, rate, count

    async def pay_async(account, /, amount, rate=0.5, *, count=1):
        return pay(account, amount, rate, count=count)

    wrapped = Handoff().approve(pay_async if is_async else pay)
    assert inspect.iscoroutinefunction(wrapped) == is_async
    account = Account(IBAN)
    arguments = (account, Decimal("400.10"))
    result = background(asyncio.run, wrapped(*arguments)) if is_async else background(wrapped, *arguments)
    card = service.open_card()
    assert IBAN not in str(card)
    assert card["card"]["ask"]["arguments"]["amount"] == 400.1
    account.iban = "changed during the wait"
    service.answer(card, values='{"amount": 40.10, "rate": 0.25, "count": 12345678901234567891}')
    assert repr(result.result(PATIENCE)) == repr((IBAN, Decimal("40.1"), 0.25, 12345678901234567891))
    assert service.show(card)["report"]["result"] == "success"


@pytest.mark.parametrize("decision", ["reject", "done"])
def test_the_wrapper_runs_only_on_continue(service, background, decision):
    result = background(Handoff().approve(lambda: pytest.fail("it ran")))
    service.answer(service.open_card(), decision, "not today")
    error = result.exception(PATIENCE)
    assert isinstance(error, NotApproved)
    error = pickle.loads(pickle.dumps(error))
    assert (error.rule, error.answer.note) == (decision, "not today")
    assert str(error).endswith("Note from alice: not today")


def test_a_method_shows_every_argument_but_its_receiver(service, background):
    class Airline:
        @Handoff().approve
        def book(self, cls):
            return self, cls

    airline = Airline()
    result = background(airline.book, "economy")
    card = service.answer(service.open_card(), values='{"cls": "first"}')
    assert card["card"]["ask"]["arguments"] == {"cls": "economy"}
    assert result.result(PATIENCE) == (airline, "first")


def test_the_function_can_read_the_note(service, background):
    result = background(Handoff().approve(lambda amount, handoff_answer=None: handoff_answer.note), 400)
    card = service.answer(service.open_card(), note="be kind")
    assert card["card"]["ask"]["arguments"] == {"amount": 400}
    assert result.result(PATIENCE) == "be kind"


@pytest.mark.parametrize(
    ("error", "reported"),
    [(ValueError("no funds"), "failed"), (TimeoutError(), "unknown"), (httpx.ReadError("reset"), "unknown")],
)
def test_the_wrapper_reports_an_error(service, background, error, reported):
    def pay():
        raise error

    result = background(Handoff().approve(pay))
    card = service.answer(service.open_card())
    assert result.exception(PATIENCE) is error
    assert service.show(card)["report"]["result"] == reported


def test_two_workers_with_one_key_run_the_function_once(service, background):
    paid, key = [], str(uuid.uuid4())
    pay = Handoff().approve(key=lambda lines: key)(lambda lines: paid.append(lines))
    workers = [background(pay, lines) for lines in ({"a": 1, "b": 2}, {"b": 2, "a": 1})]
    service.answer(service.open_card())
    assert sorted(map(rule_of, workers)) == ["consumed", "ran"]
    assert paid == [{"a": 1, "b": 2}]
