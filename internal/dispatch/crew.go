package dispatch

// crew runs each task on a goroutine of its own, and reuses those that are idle:
// a fresh one would grow its stack several times for every message. Closing it
// lets them go.
type crew chan func()

func (c crew) run(task func()) {
	select {
	case c <- task:
	default:
		go func() {
			task()
			for next := range c {
				next()
			}
		}()
	}
}
