package state

// delivery describes a record that has a [Delivery], starting with what describe adds.
func (d *description) delivery(describe func(*description, *Delivery)) {
	sent := d.b.Delivery
	if sent == nil {
		d.unknown()
		return
	}
	describe(d, sent)
	if sent.Found {
		d.add("It was found there after an attempt that got no reply.", "Оно нашлось там после попытки, оставшейся без ответа.")
	}
	if sent.Error != "" {
		d.add("Why: %s.", "Причина: %s.", quote(sent.Error))
	}
	if instead := sent.Fallback + d.destinations(); instead != "" {
		d.add("It goes to %s instead.", "Вместо этого она идёт в %s.", instead)
	}
}

func (d *Delivery) where() string {
	if d.Recipient != "" && d.Recipient != d.To {
		return d.To + " (" + d.Recipient + ")"
	}
	return d.To
}

func (d *description) delivered(sent *Delivery) {
	if d.onStorm() {
		d.add("Delivered to %s.", "Доставлено в %s.", sent.where())
		return
	}
	d.add("Revision %d delivered to %s.", "Редакция %d доставлена в %s.", d.Revision, sent.where())
}

func (d *description) updated(sent *Delivery) {
	if sent.Gone {
		d.add("The message at %s is no longer there.", "Сообщения в %s больше нет.", sent.where())
		return
	}
	d.add("The message at %s now shows it as of record %d.", "Сообщение в %s обновлено по запись %d.", sent.where(), sent.Shown)
}

func (d *description) noted(sent *Delivery) {
	if sent.Class != "" {
		d.add("A follow-up to %s was given up.", "Дополнение в %s отправить не удалось.", sent.where())
		return
	}
	d.add("A follow-up told %s of what had happened by record %d.", "В %s отправлено дополнение о событиях по запись %d.", sent.where(), sent.Shown)
}

func (d *description) failed(sent *Delivery) {
	d.add("Could not tell %s (%s).", "Не удалось сообщить в %s (%s).", sent.where(), sent.Class)
}

func (d *description) gathered(sent *Delivery) {
	d.add("Gathered under storm %s, whose one message at %s stands for it.", "Включена в шторм %s, о котором в %s одно общее сообщение.", d.b.Storm, sent.where())
}

func (d *description) settled(sent *Delivery) {
	d.add("Nothing more will be sent to %s.", "В %s больше ничего не будет отправлено.", sent.where())
}

func (d *description) held(sent *Delivery) {
	if hold := sent.Hold; hold.Silence != "" {
		d.add("Held from %s by the silence %s, until %s.", "Отправка в %s задержана тишиной %s до %s.", sent.To, hold.Silence, formatTime(hold.Until))
		return
	}
	d.add("Held from %s until working hours begin, at %s.", "Отправка в %s задержана до начала рабочих часов, %s.", sent.To, formatTime(sent.Hold.Until))
}

func (d *description) resumed(sent *Delivery) {
	d.add("Its hold has ended, so it goes to %s.", "Задержка окончена, и карточка идёт в %s.", sent.To)
}

func (d *description) redriven() {
	switch {
	case d.Actor.IsZero():
		d.add("Its storm had just been dealt with, so it goes to %s again.", "Её шторм только что разобрали, поэтому она снова идёт в %s.", d.destinations())
	case len(d.b.Notifications) > 0:
		d.add("%s%s had it sent to %s.", "%s%s: запрошена отправка в %s.", d.Actor, d.via(), d.destinations())
	default:
		d.add("%s%s had delivery tried again.", "%s%s: запрошена повторная доставка.", d.Actor, d.via())
	}
}

func (d *description) stormed() {
	if d.b.Refusals {
		d.add("A storm of refused events began at %s.", "В %s начался шторм отклонённых событий.", d.destinations())
		return
	}
	d.add("A storm of cards with one cause began at %s.", "В %s начался шторм карточек с одной причиной.", d.destinations())
}

func (d *description) applied() {
	d.add("The act in record %s has reached all the storm's cards.", "Действие из записи %s дошло до всех карточек шторма.", d.records())
}
