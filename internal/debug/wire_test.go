package debug

import (
	"bufio"
	"bytes"
	"encoding/json"
	"net"
	"slices"
	"testing"
	"testing/iotest"
)

// FuzzWire checks that the messages in a stream do not depend on how it is cut into packets.
func FuzzWire(f *testing.F) {
	f.Add([]byte("Content-Length: 9\r\n\r\n{\"seq\":1}Content-Length: 2\r\n\r\n{}Content-Length: 50\r\n\r\n{"), true)
	f.Add([]byte("Content-Length: 99999999999\r\n\r\n{}"), true)
	f.Add([]byte(`{"method":"RPCServer.State","params":[{}],"id":1}`+"\n"+`{"id":2} {"id"`), false)
	f.Fuzz(func(t *testing.T, stream []byte, isDAP bool) {
		receive := func(reader *bufio.Reader) (messages []string) {
			conn, _ := net.Pipe()
			w := newWire(conn, reader, isDAP)
			defer w.close()
			for message := range w.in {
				if !bytes.Contains(stream, message) || !isDAP && !json.Valid(message) {
					t.Errorf("%q is no message of the stream", message)
				}
				messages = append(messages, string(message))
			}
			return messages
		}
		whole, trickled := receive(bufio.NewReader(bytes.NewReader(stream))), receive(bufio.NewReader(iotest.OneByteReader(bytes.NewReader(stream))))
		if !slices.Equal(whole, trickled) {
			t.Errorf("at once it gives %q, and byte by byte %q", whole, trickled)
		}
	})
}
