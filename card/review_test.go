package card_test

import (
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"

	"github.com/handoff-pipeline/handoff/card"
	"github.com/handoff-pipeline/handoff/redact"
)

// The cases in this file and in cautions_test.go are model-labelled.

// checkRule puts each case, one to a line, into a card, and checks that the rule
// warns of every one in warns and of none in quiet.
func checkRule(t *testing.T, rule string, put func(c *card.Card, text string), warns, quiet string) {
	t.Helper()
	for cases, want := range map[string]bool{warns: true, quiet: false} {
		for line := range strings.Lines(strings.TrimSpace(cases)) {
			text := strings.TrimSpace(line)
			if got := has(card.Review(with(func(c *card.Card) { put(c, text) }), nil), rule); got != want {
				t.Errorf("%s is %v for %q", rule, got, text)
			}
		}
	}
}

func TestExactWarnings(t *testing.T) {
	for want, change := range map[string]func(*card.Card){
		"":                                   func(*card.Card) {},
		"no_done_when@done_when":             func(c *card.Card) { c.DoneWhen = "" },
		"steps_out_of_order@actions[1].step": func(c *card.Card) { c.Actions[1].Step = 1 },
		"missing_do_not_repeat@do_not_repeat": func(c *card.Card) {
			c.Actions[0] = did("Created a key", yes)
		},
		"unknown_change@actions[1].changed_state missing_do_not_repeat@do_not_repeat": func(c *card.Card) {
			c.Actions[1].ChangedState = nil
		},
	} {
		if got := strings.Join(places(card.Review(with(change), nil)), " "); got != want {
			t.Errorf("warnings = %q, want %q", got, want)
		}
	}
	got := places(card.Review(with(func(*card.Card) {}), []card.Masked{{Path: "goal", Kind: "email", Count: 1}}))
	if diff := cmp.Diff([]string{"sensitive_data@goal"}, got); diff != "" {
		t.Error(diff)
	}
}

func TestWarningsAreCappedAndCautionsAreNot(t *testing.T) {
	c := with(func(c *card.Card) { c.Actions, c.DoneWhen = make([]card.Action, 5000), "" })
	warnings := card.Review(c, nil)
	if last := warnings[len(warnings)-1]; len(warnings) != 13 || !has(warnings, "no_done_when") || !strings.Contains(last.Message, "4990") {
		t.Errorf("warnings = %v, ending in %+v", places(warnings), last)
	}
	if _, unknown := c.Changes(); len(c.Cautions()) != 5000 || len(unknown) != 5000 {
		t.Errorf("%d cautions and %d unknown steps, want 5000 of each", len(c.Cautions()), len(unknown))
	}
}

func TestVagueNextStep(t *testing.T) {
	checkRule(t, "vague_next_step", func(c *card.Card, text string) { c.NextSteps = []string{text} }, `
		Look into it
		Please investigate
		Investigate the issue further.
		Fix the problem
		Fix it
		Manual intervention required
		Нужна помощь
		Sort out the permissions
		Figure out what went wrong
		Take a look
		Check the logs
		Check everything
		Handle this manually
		Deal with the access problem
		Look into the permissions issue and fix it
		Someone should look into this
		Do something about it
		Take appropriate action
		Make it work
		See what's going on
		TBD
		Разобраться с правами
		Разберитесь, пожалуйста
		Посмотреть, что не так
		Посмотреть, в чём дело
		Исправить ошибку
		Решить проблему с оплатой
		Нужно что-то сделать
		Проверить всё
		Выяснить причину
		Принять меры`, `
		Approve or decline
		Retry step 2
		Resend it
		Check the role's permissions
		Investigate why PUT /certs returns 403
		Fix the typo in gateway.yaml
		Look into whether the role may upload
		Resolve the merge conflict in the checkout branch
		Ask the owner
		Escalate to the finance lead
		Исправить адрес доставки
		Provide the delivery address
		Call the customer
		Restart the gateway
		Fix the billing address of the customer
		Look at the expiry date of the certificate
		Figure out which of the two accounts is the main one
		Rotate the key
		Continue
		Run the tests
		Check the job status
		Do not retry
		Проверить наличие права обновления у роли
		Разобраться, почему шаг 3 вернул 403
		Исправить ИНН в карточке контрагента
		Выяснить у владельца, какой адрес верный
		Выдать право
		Посмотреть срок действия сертификата
		Решить, какой из двух счетов оставить
		请检查角色权限
		Prüfen Sie die Rolle`)
}

func TestNoVerification(t *testing.T) {
	checkRule(t, "no_verification", func(c *card.Card, text string) { c.Verification, c.NextSteps = "", strings.Split(text, "|") }, `
		Grant the upload right to the deploy role
		Grant the read right|Retry step 2
		Approve the request
		Look into it
		Выдать роли право на чтение|Повторить шаг 2
		Одобрить заявку`, `
		Grant the right|Read the certificate back
		Grant the right and confirm that the upload passes
		Approve it; the shop should show the new date
		Upload it and make sure the date is new
		Open the shop to verify the date
		Upload it → a new date
		Выдать право|Сверить дату повторным чтением
		Загрузить файл и убедиться, что дата новая
		Одобрить заявку: в кабинете должна появиться новая дата
		Выдать право|Прочитать запись`)
}

func TestGuessAsFact(t *testing.T) {
	checkRule(t, "guess_as_fact", func(c *card.Card, text string) { c.Reason.Evidence = text }, `
		The token has most likely expired
		I think the role was changed
		403, so it seems the key is revoked
		Looks like a firewall
		One call timed out, so the API has crashed
		It returned 403: probably no rights
		This suggests that the key expired
		По-видимому, нет прав
		Может, истёк токен
		It appears that the role is gone
		Someone must have removed the role
		The account may be locked
		The request timed out, so the service is down
		Скорее всего, истёк токен
		Похоже, у роли нет прав
		Ошибка 403, видимо, отозвали доступ
		Запрос завершился тайм-аутом, сервис недоступен`, `
		PUT /certs returned 403 on 3 May
		The API said "this might take a while"
		Error: you may not upload certificates
		The upload could not be completed
		stderr: the repository might be corrupt
		The API returned risk=likely
		The log lists 3 suspect payments
		likely_fraud=true in the response
		It said 'you might not have access'
		The user must have the admin role
		The date may be at most 30 days ahead
		Значение должно быть числом
		HTTP 503: the service is unavailable
		Timed out five times in a row, and the status page says the API is down
		The request timed out after 30 s
		Сервер ответил: «Возможно, вы не авторизованы»
		Загрузка невозможна: код 403
		Нет возможности записать файл
		Найдены две похожие записи`)
	checkRule(t, "guess_as_fact", func(c *card.Card, text string) {
		c.Reason.Summary, c.Reason.Evidence, c.Actions[1].Error = text, "One request, no reply in 30 s", "timeout"
	}, `
		The gateway is down
		Сервис недоступен`, `
		The gateway did not answer
		The gateway is probably down
		The download is downstream of this
		Возможно, сервис недоступен`)
}

func TestExceptionOnly(t *testing.T) {
	checkRule(t, "exception_only", func(c *card.Card, text string) { c.CurrentState = text }, `
		KeyError: 'customer_id'
		java.net.SocketTimeoutException: Read timed out
		requests.exceptions.ConnectionError: HTTPSConnectionPool(host='a.test', port=443): Max retries exceeded
		Traceback (most recent call last): File "a.py", line 1
		EACCES: permission denied, open '/data/out.csv'
		Error: connect ECONNREFUSED 10.0.0.1:5432
		panic: runtime error: index out of range
		NullPointerException
		Permission denied
		HTTP 403 Forbidden
		500 Internal Server Error
		context deadline exceeded
		Something went wrong
		An error occurred
		Отказано в доступе
		Операция завершилась ошибкой
		Ошибка 403`, `
		The upload got HTTP 403, and nothing was changed
		Error: the upload failed. The old certificate is still in place
		Fix the KeyError in the importer
		Error rate is back under 1%
		Status: nothing was uploaded
		Access is not granted
		No errors
		Nothing
		Запись не изменена из-за ошибки 403
		Доступ не выдан`)
}

func TestLocalArtifact(t *testing.T) {
	checkRule(t, "local_artifact", func(c *card.Card, text string) { c.Artifacts = []card.Artifact{{Location: text}} }, `
		/tmp/draft.txt
		../draft
		~/notes
		C:\Users\bot\draft.docx
		file:///var/log/agent.log
		out/report.csv
		report.pdf
		http://localhost:8080/report
		http://[::1]/report`, `
		https://files.example.com/report.csv
		s3://reports/draft.txt
		\\files\share\draft.docx
		files.example.com/report.csv
		OPS-1234
		shop/gateway#12
		build-7:/srv/out.log
		Attached to the ticket`)
}

func TestRawLog(t *testing.T) {
	checkRule(t, "raw_log", func(c *card.Card, text string) { c.Actions[1].Error = strings.Repeat(text+"\n", 30) }, `
		2026-03-14 09:26:53 worker woke up
		[WARN] queue is slow
		File "/srv/a.py", line 7, in run
		{"level":"info","msg":"tick"}`, `
		Row 7 has no postcode`)
	few := with(func(c *card.Card) {
		c.Reason.Evidence = strings.Repeat("2026-03-14 09:26:53 ERROR the gateway refused the upload\n", 5)
	})
	if warnings := card.Review(few, nil); len(warnings) > 0 {
		t.Errorf("five quoted lines drew %v", warnings)
	}
}

func TestBlindRetry(t *testing.T) {
	checkRule(t, "blind_retry", func(c *card.Card, text string) {
		c.Actions = nil
		for action := range strings.SplitSeq(text, "|") {
			if change, ok := strings.CutPrefix(action, "+"); ok {
				c.Actions = append(c.Actions, did(change, yes))
			} else {
				c.Actions = append(c.Actions, failed(action, "HTTP 403", no))
			}
		}
	}, `
		Upload the file|Upload the file|Upload the file
		Upload the file|Retry: upload the file|Uploaded the file again (attempt 3)
		Upload the file|Read the role|Upload the file|Upload the file
		Загрузить файл|Повторно загрузить файл|Загрузить файл ещё раз`, `
		Upload the file|Upload the file
		Upload file 1|Upload file 2|Upload file 3
		Read customerA|Read customerB|Read customerC
		Upload the file|+Refreshed the token|Upload the file|+Switched the role|Upload the file`)
}

func TestARetryIsTheCallBeforeIt(t *testing.T) {
	checkRule(t, "blind_retry", func(c *card.Card, text string) {
		c.Actions = nil
		for action := range strings.SplitSeq(text, "|") {
			if worked, ok := strings.CutPrefix(action, "+"); ok {
				c.Actions = append(c.Actions, did(worked, no))
			} else {
				c.Actions = append(c.Actions, failed(action, "HTTP 503", no))
			}
		}
	}, `
		Upload the file|Retry|Retried the upload
		Обновить запись|Повторил обновление|Повторил ещё раз`, `
		Upload the file|Retried with the admin role|Retried with a smaller file
		Poll the job|+Poll the job|Poll the job|+Poll the job|Poll the job`)
}

func TestAnErrorThatGoesOnToTheStateIsNotOnlyAnError(t *testing.T) {
	checkRule(t, "exception_only", func(c *card.Card, text string) { c.CurrentState = text }, `
		[Errno 28] No space left on device
		ORA-01031: insufficient privileges
		open /etc/certs: permission denied`, `
		PermissionError: refused, so the certificate is unchanged
		Ошибка: запись не изменена
		3 of 5 failed`)
}

func TestALogWithNoLineEndsIsALog(t *testing.T) {
	checkRule(t, "raw_log", func(c *card.Card, text string) { c.Reason.Evidence = text },
		strings.Repeat("2026-03-14T09:26:53Z INFO polled the queue; ", 40), strings.Repeat("It failed at 09:26:53 with a 403. ", 8))
}

func TestARequesterWhoCameMaskedDrawsAWarning(t *testing.T) {
	for requester, want := range map[string]bool{"[masked:email]": true, "alice@example.com": false, "alice": false} {
		c := &card.Card{Goal: "Refund", Ask: &card.Ask{Tool: "refund", RequestedBy: requester}}
		warnings := card.Review(c, c.Mask(redact.Default()))
		if got := slices.ContainsFunc(warnings, func(p card.Problem) bool { return p.Rule == "masked_requester" }); got != want {
			t.Errorf("%s: got %+v", requester, warnings)
		}
	}
}
