package card_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/card"
)

func TestRepeatsSuccess(t *testing.T) {
	checkRule(t, "repeats_success", func(c *card.Card, text string) {
		c.Actions = []card.Action{
			did("Read the order", no), did("Created the invoice", yes), did("Отправил письмо клиенту", yes),
			failed("Charge the card", "HTTP 402", no), failed("Обновить статус заказа", "HTTP 403", no),
		}
		c.NextSteps = []string{text}
	}, `
		Repeat step 2
		Retry steps 1-4
		Rerun steps 1 through 4
		Redo steps 4 and 2
		Re-run step 2
		Carefully repeat steps 1..4
		Don't forget to repeat action 2
		Start the job again from step 2
		Try the whole run again
		Kick off the complete flow again
		Запустить всё с самого начала
		Run step 2 again
		Repeat the second step
		Fix the card, then retry from step 1
		Restart the job from step 2
		Do not repeat step 4; repeat step 2
		Once the card is fixed, rerun the whole workflow
		Once the card is fixed rerun the whole workflow
		Run everything again
		Start over
		Run the entire scenario once more
		Rerun from the start
		Retry the entire operation
		Repeat step two
		ПОВТОРИТЬ ШАГ 2
		Repeat all steps
		Re-run the script from scratch
		Rerun the pipeline
		Restart from the beginning
		Create the invoice again
		Create the invoice
		Recreate the invoice
		Retry the invoice creation
		Повторить шаги 1–3
		После выдачи права повторить шаг 2
		Повторите второй шаг
		Выполнить шаг 3 ещё раз
		Шаг 2 повторить
		Повторить с шага 1
		Запустить весь сценарий заново
		Перезапустить сценарий с начала
		Начать заново
		Повторить всё
		Снова отправить письмо клиенту
		Повторить отправку письма`, `
		Repeat step 1
		Retry step 4
		Retry steps 4-5 only
		Retry step 24
		Retry step 4 2 times at most
		Repeating step 2 would bill twice
		Undo step 2, then repeat step 2
		Повторять шаг 2 опасно
		Resume from step 4
		Do not repeat step 2
		Don't rerun steps 2 and 3
		Never repeat step 2 or step 3
		Do not retry, repeat or rerun step 2
		Do not run the whole workflow again
		There is no need to repeat step 2
		Avoid repeating step 2
		Retry step 4, not step 2
		Retry step 4 without repeating step 2
		Instead of repeating step 2, retry step 4
		Repeat step 4 (step 2 is done)
		Repeat step 4, step 2 is already done
		Repeat all steps except step 2 and step 3
		Retry the charge with the invoice from step 2
		Check the invoice created in step 2
		Rerun only the failed steps
		Rerun the job from step 4
		Charge the card again
		Create the credit note
		Create the invoice for the other order
		Read the invoice again
		Delete the invoice
		Restart the gateway
		Run all the tests
		Retry the task
		Restart the agent so that it picks up the new role
		Не повторять шаг 2
		Шаг 2 не повторять
		Повторять шаг 2 не нужно
		Повторить только шаг 4, шаг 2 не повторять
		Повторить шаг 4, а не шаг 2
		Не запускать весь сценарий заново
		Повторить только неуспешную операцию
		Проверить результат шага 2 повторным чтением
		Повторить всё, кроме шагов 2 и 3
		Обновить статус заказа ещё раз
		Отправить письмо бухгалтеру`)
	harmless := with(func(c *card.Card) { c.NextSteps = []string{"Rerun the whole workflow"} })
	if cautions := harmless.Cautions(); len(cautions) > 0 {
		t.Errorf("a run that changed nothing drew %v", cautions)
	}
}

func TestUnsafeFirstStep(t *testing.T) {
	checkRule(t, "unsafe_first_step", func(c *card.Card, text string) {
		c.Actions = []card.Action{did("Read the invoice", no), {Action: "Sent the transfer", Result: card.ResultUnknown}}
		c.NextSteps = []string{text, "Send the transfer again"}
	}, `
		Send the transfer again
		Resend it
		Manually reverse the transfer
		Try the transfer once more
		Approve and resend it
		Email it again
		Request a balance update
		Retry
		Try again
		Please retry the transfer
		Repeat step 2
		Pay the invoice by hand, then check the statement
		Wait a minute and resend the transfer
		Once access is granted, resend the transfer
		Cancel the transfer
		Run the job again
		Отправить платёж ещё раз
		Повторите перевод
		Через час повторить шаг 2
		Создать платёж вручную и проверить выписку`, `
		Check the statement for the transfer
		Check the statement, then send the transfer again
		Before resending, look at the statement
		Do not resend; read the statement first
		Do not send or retry the transfer
		If the statement shows no transfer, send it again
		Resend only after checking the statement
		Ask the bank whether the transfer arrived
		Send a note to the bank to ask about it
		Call the bank
		Send a GET request to /transfers/7
		Request the transfer history
		Run a dry run of the transfer
		Send no new transfer until the statement is read
		Transfer lookup in the bank should list one entry
		Notify the customer of the delay
		Установить, прошёл ли платёж
		Отправить запрос статуса перевода
		Запросить список платежей
		Stop and check the statement
		Start with the statement: it should show one transfer
		Email the bank and ask for the status
		Провести сверку с банком
		Log in to the bank and search for the transfer
		Retry the status query
		Repeat step 1
		Run SELECT on the transfers table
		Make sure the transfer was not sent
		Start by reading the statement
		Transfer status should be looked up in the bank
		Проверить, прошёл ли платёж
		Не отправлять повторно, сначала открыть выписку
		Перед повтором проверить выписку
		Прежде чем повторять, сверить выписку
		Запросить статус платежа
		Получить выписку
		Повторить чтение выписки
		Если платежа нет, отправить его снова`)
	known := with(func(c *card.Card) { c.NextSteps = []string{"Upload the certificate again"} })
	if cautions := known.Cautions(); len(cautions) > 0 {
		t.Errorf("a known outcome drew %v", cautions)
	}
}

func TestUnverifiedNoChange(t *testing.T) {
	// A case is an action, its error, and the successful steps that follow.
	put := func(c *card.Card, text string) {
		parts := strings.Split(text, "|")
		c.Actions = []card.Action{failed(parts[0], parts[1], no)}
		for _, later := range parts[2:] {
			c.Actions = append(c.Actions, did(later, no))
		}
	}
	checkRule(t, "unverified_no_change", put, `
		Charge the card|Read timed out
		Sent the transfer|context deadline exceeded
		POST /orders|HTTP 504
		Send the statement|socket closed
		Charge the card|timed out after 400 ms
		createInvoice|ECONNRESET
		Requested the refund|connection reset by peer
		Ran the migration|unexpected EOF
		Charge the card|timeout|Listed the open tickets
		Charge the card|timeout|Prepared a note
		Pay 500 EUR|timeout|Check the weather
		Pay 500 EUR|timeout|Check the EUR rate
		Pay 500 EUR|timeout|Check the time
		Pay 500 EUR|HTTP 500
		Pay 500 EUR|TypeError: fetch failed
		Pay 500 EUR|KeyboardInterrupt
		Pay 500 EUR|the worker crashed
		Pay invoice 17|timeout|Read invoice 18
		Send the invoice to the customer|timeout|Read the customer's profile
		Upload the file|timeout|Read the gateway's settings
		Charge the card|timeout|Read the order|Checked it
		Remit 500 EUR|timeout
		Betrag überweisen|timeout
		Confirm the booking|timeout
		Open an account|timeout
		get_or_create_user|timeout
		Query: UPDATE orders|timeout
		Waited, and remitted the sum|timeout
		Charge the card|502 Bad Gateway
		Charge the card; the connection was reset|
		Запрошено обновление записи|тайм-аут 30 с
		Отправка платежа|соединение разорвано
		Списать деньги|Превышено время ожидания`, `
		Charge the card|HTTP 402
		Charge the card|400: timeout must be positive
		Charge the card|DNS lookup timed out
		Waited for the deploy|timeout
		Previewed the merge|timeout
		Загрузил список заказов|таймаут
		Update the timeout setting|HTTP 403
		Charge the card|order 504 is closed
		Charge the card|dial tcp: connection refused
		Read the order|timeout
		Checked the payment|timeout
		payments.list|timeout
		POST /search|timeout
		Charge the card|timeout|Listed the charges: none
		Sent the transfer|timeout|Checked the statement for the transfer
		Pay 500 EUR|timeout|Check the weather|Looked up the payment
		Update the quota to 500 GB|timeout|Read the quota: still 200 GB
		Upload the file|timeout|Read it back
		Frobnicate the widget|timeout|Read the widget
		Query the orders|timeout
		Получена запись|тайм-аут
		Обновить запись|тайм-аут|Повторное чтение: запись прежняя`)

	for _, a := range []card.Action{
		{Step: 1, Action: "Charge the card", Operation: "fetch", Result: card.ResultFailed, ChangedState: new(false), Error: "timeout"},
		{Step: 1, Action: "Charge the card", Result: card.ResultSuccess, ChangedState: new(false), Error: "timeout"},
	} {
		if _, unknown := with(func(c *card.Card) { c.Actions = []card.Action{a} }).Changes(); len(unknown) != 1 {
			t.Errorf("%+v counts as no change", a)
		}
	}

	for target, want := range map[string][]int{"orders/17": {}, "GET /orders?id=17": {}, "orders/18": {1}} {
		c := with(func(c *card.Card) {
			c.Actions = []card.Action{
				{Operation: "update", Target: "orders/17", Result: card.ResultFailed, ChangedState: new(false), ErrorClass: "timeout"},
				{Operation: "get", Target: target, Result: card.ResultSuccess, ChangedState: new(false)},
			}
		})
		if changed, unknown := c.Changes(); changed == nil || unknown == nil || !slices.Equal(unknown, want) {
			t.Errorf("after a read of %s: changed %v and unknown %v, want unknown %v", target, changed, unknown, want)
		}
	}
}
