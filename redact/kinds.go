package redact

// PersonalKinds lists the kinds that [Config.Keep] may name. Keeping them all
// gives a Redactor that masks only secrets and the operator's own patterns.
func PersonalKinds() []string { return personalKinds() }
