package term

import "sync"

// Once keeps a reload from repeating what the user has been told. The zero value is ready, and safe for concurrent use.
type Once struct{ said sync.Map }

// First reports whether this is the first time that topic comes up.
func (o *Once) First(topic string) bool {
	_, repeated := o.said.LoadOrStore(topic, true)
	return !repeated
}

// Say shows each message that is new through say, which is a method of a UI.
func (o *Once) Say(say func(string, ...any), messages ...string) {
	for _, message := range messages {
		if o.First(message) {
			say("%s", message)
		}
	}
}
