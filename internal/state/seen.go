package state

// Unseen reports whether the case is a refusal that nobody has marked as seen.
func (c *Case) Unseen() bool { return c.Kind == KindRefusal && c.SeenBy.IsZero() }

func (a Act) markSeen(c *Case) (*Record, error) {
	switch {
	case c.Kind != KindRefusal:
		return nil, Errorf(Conflict, "not_a_refusal", "only a refused event can be marked as seen", "отметить просмотренным можно только непринятое событие")
	case !c.Unseen():
		return nil, nil
	}
	return a.record(c, Seen, &Body{}), nil
}

func (c *Case) seen(r *Record) { c.SeenBy = r.Actor }

func (d *description) seen() {
	d.add("Marked as seen by %s%s.", "Отмечено как просмотренное: %s%s.", d.Actor, d.via())
}
