package outbox

import "time"

// Hurried shortens every wait, and returns the dispatcher.
func (d *Dispatcher) Hurried() *Dispatcher {
	brief := backoff{time.Millisecond, 2 * time.Millisecond}
	d.timing = timing{poll: 20 * time.Millisecond, grace: time.Minute, patience: time.Minute, retry: brief, outage: brief}
	return d
}

// Impatient makes a stop, or a drain that gets nowhere, give up soon.
func (d *Dispatcher) Impatient() *Dispatcher {
	d.timing.grace, d.timing.patience = time.Millisecond, 200*time.Millisecond
	return d
}

// Asleep leaves only Wake to make it look at the outbox again.
func (d *Dispatcher) Asleep() *Dispatcher {
	d.timing.poll = time.Hour
	return d
}
