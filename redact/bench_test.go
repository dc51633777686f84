package redact_test

import (
	"fmt"
	"strings"
	"testing"

	"github.com/handoff-pipeline/handoff/redact"
)

// cardFields returns the 40 strings of a 2 KB card. With secrets, three of them need masking.
func cardFields(secrets bool) []string {
	fields := []string{
		"Move the March invoices of customer 88412 to the new billing account and confirm the totals",
		"Nine of twelve invoices were moved. The tenth failed, and the ledger may be out of balance.",
		"permission_denied", "The billing API refuses to change invoices from a closed period",
		"PATCH /v2/invoices/inv_20931 returned HTTP 403 with code period_closed, request id req_8Fk2LmQ91xZ",
		"The service account lost its role when the token was rotated on 2026-03-01", "medium",
		"All twelve invoices are on account 5521 and the totals match the export",
		"Run the reconciliation report for March and compare it with s3://exports/2026-03/invoices.csv",
		"Ask the finance team to reopen the period, or to grant billing.override to the service account",
		"Read invoice inv_20931 to see whether the last change went through before trying it again",
		"Do not move invoices inv_20922 to inv_20930 again: they are already on the new account",
		"Do not change the amounts or the due dates of any invoice", "needs_human", "2026-03-02T03:14:15Z",
		"7c9e6679-7425-40de-944b-e07fc1f90ae7", "/agents/billing", "00-4bf92f3577b34da6a3ce929d0e0e4736-00f067aa0ba902b7-01",
		"https://grafana.example.com/d/billing?from=now-1h&to=now", "production",
	}
	for step := range 4 {
		fields = append(fields, "Move the invoice to the new billing account and keep its due date", "update_invoice",
			fmt.Sprintf("https://billing.example.com/v2/invoices/inv_2092%d", step), "success",
			"The first attempt timed out after 30s; the second one answered 200 OK")
	}
	if secrets {
		fields[24] = fake("Authorization: Bearer {a32} gave HTTP 403 Forbidden")
		fields[29] = fake("dial postgres://app:{p}@db1.internal:5432/billing: refused")
		fields[34] = "Could not send the receipt to ann.lee@example.com: 550 mailbox full"
	}
	return fields
}

func BenchmarkCard(b *testing.B) {
	r := redact.Default()
	for _, secrets := range []bool{false, true} {
		fields := cardFields(secrets)
		for _, texts := range [][]string{fields, {strings.Join(fields, "\n")}} {
			b.Run(fmt.Sprintf("secrets=%t/strings=%d", secrets, len(texts)), func(b *testing.B) {
				b.SetBytes(int64(len(strings.Join(texts, ""))))
				b.ReportAllocs()
				for b.Loop() {
					for _, text := range texts {
						r.Text(text)
					}
				}
			})
		}
	}
}

// hostile lists pieces that, repeated, make each rule start again and again and read as far as it can.
func hostile() []string {
	return []string{
		"a", "1", "1 ", "-", "@", "a@", "a.", "%25", `\\`, "[masked:", "[masked:token]", "пароль ", "\xff",
		"password=", "password ", "password is ", `password="`, "password:\n", "password: |\n ", "password,", "a,password\n",
		"key=", "key ", "token:a", "token=[\"", "<password>", "phone 1", "address: 1 ", "name: A ", "cookie: a=b;", "cookie:path=", "Куки:sid=a", "ключ API ", "zip ",
		"password a1b2c3d4 token ", "A  PASSWORD\n", ":*", "401 zz_aB3dE5gH7jK9mN1pQ3sT5vW7 ",
		"Bearer ", "Bearer a1B2+", "authorization: a ", "://", "://a:", "://a:b@", "mysql -p", "-u ", "login a", "sk-", "eyJ", "ghp_", "AKIA",
		"-----BEGIN PRIVATE KEY-----\n", "-----END PRIVATE KEY-----", `"kty"`, "$2b$", "QUFB", "DE89 ", "key%25252541 ", "password=[masked:token]",
		"f('a',", "AUTH ", "login ", `"password='a",`, "token:\n\n", "call 12 ", "address: 1 A St\n",
	}
}

// BenchmarkHostile shows linear time: the throughput at 1 MiB is that at 64 KiB.
func BenchmarkHostile(b *testing.B) {
	r := redact.Default()
	for _, piece := range hostile() {
		for _, size := range []int{64 << 10, 1 << 20} {
			text := strings.Repeat(piece, size/len(piece))
			b.Run(fmt.Sprintf("%+q/%dKiB", piece, size>>10), func(b *testing.B) {
				b.SetBytes(int64(len(text)))
				for b.Loop() {
					r.Text(text)
				}
			})
		}
	}
}
