package debug

import (
	"bufio"
	"context"
	"encoding/json"
	"errors"
	"net"
	"sync"
	"time"

	"github.com/google/go-dap"
)

const (
	// stallLimit is how long a peer may leave a message unread or a simple request unanswered.
	stallLimit = 30 * time.Second
	// drainLimit is how long Delve gets to work through a client's last requests.
	drainLimit = time.Second
)

// errLost says that a connection to Delve is of no more use.
var errLost = errors.New("the connection to Delve was lost")

// wire carries the JSON messages of either protocol, to a client or to Delve.
type wire struct {
	conn  net.Conn
	isDAP bool
	// in is closed when the connection ends, which is also how a failed send shows.
	in    chan []byte
	close func()
}

func newWire(conn net.Conn, reader *bufio.Reader, isDAP bool) *wire {
	closed := make(chan struct{})
	w := &wire{conn: conn, isDAP: isDAP, in: make(chan []byte), close: sync.OnceFunc(func() {
		close(closed)
		_ = conn.Close()
	})}
	read := func() ([]byte, error) { return dap.ReadBaseMessage(reader) }
	if !isDAP {
		decoder := json.NewDecoder(reader)
		read = func() ([]byte, error) {
			var message json.RawMessage
			err := decoder.Decode(&message)
			return message, err
		}
	}
	go func() {
		defer close(w.in)
		for {
			message, err := read()
			if err != nil {
				return
			}
			select {
			case w.in <- message:
			case <-closed:
				return
			}
		}
	}()
	return w
}

func (w *wire) send(message any) {
	// A forwarded connection may have no deadlines.
	stalled := time.AfterFunc(stallLimit, w.close)
	defer stalled.Stop()
	var err error
	if w.isDAP {
		err = dap.WriteBaseMessage(w.conn, encode(message))
	} else {
		_, err = w.conn.Write(append(encode(message), '\n'))
	}
	if err != nil {
		w.close()
	}
}

// await passes messages to last until it returns true.
func (w *wire) await(ctx context.Context, limit time.Duration, last func(message []byte) bool) error {
	timeout := time.After(limit)
	for {
		select {
		case message, ok := <-w.in:
			if !ok {
				return errLost
			} else if last(message) {
				return nil
			}
		case <-timeout:
			return errLost
		case <-ctx.Done():
			return errLost
		}
	}
}

// encode marshals the plain structs of the protocols, which cannot fail.
func encode(value any) json.RawMessage {
	text, _ := json.Marshal(value)
	return text
}

// decode returns as much of a T as text holds. Whatever is malformed in it, Delve will reject.
func decode[T any](text []byte) T {
	var value T
	_ = json.Unmarshal(text, &value)
	return value
}
