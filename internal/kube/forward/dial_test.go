package forward

import (
	"errors"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"

	corev1 "k8s.io/api/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/portforward"
	"k8s.io/streaming/pkg/httpstream"
	"k8s.io/streaming/pkg/httpstream/spdy"
)

// dialNode connects to a node whose pod is played by serve. ended is closed when the node sees the session end.
func dialNode(t *testing.T, serve func(data, problems httpstream.Stream)) (conn net.Conn, ended chan struct{}) {
	ended = make(chan struct{})
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		defer close(ended)
		if _, err := httpstream.Handshake(r, w, []string{portforward.PortForwardProtocolV1Name}); err != nil {
			return
		}
		var problems httpstream.Stream
		session := spdy.NewResponseUpgrader().UpgradeResponse(w, r, func(stream httpstream.Stream, replied <-chan struct{}) error {
			if stream.Headers().Get(corev1.StreamType) == corev1.StreamTypeError {
				problems = stream
				return nil
			}
			go func() {
				<-replied
				serve(stream, problems)
				_, _ = stream.Close(), problems.Close()
			}()
			return nil
		})
		<-session.CloseChan()
	}))
	t.Cleanup(server.Close)
	conn, err := DialPod(t.Context(), &rest.Config{Host: server.URL}, "default", "web", 80)
	if err != nil {
		t.Fatal(err)
	}
	t.Cleanup(func() { _ = conn.Close() })
	return conn, ended
}

func TestAPodAnswersAfterCloseWrite(t *testing.T) {
	conn, _ := dialNode(t, func(data, _ httpstream.Stream) {
		request, _ := io.ReadAll(data)
		_, _ = data.Write(request)
	})
	sent := strings.Repeat("request ", 1<<17)
	_, err := io.WriteString(conn, sent)
	err = errors.Join(err, conn.(interface{ CloseWrite() error }).CloseWrite())
	if answer, readErr := io.ReadAll(conn); string(answer) != sent || err != nil || readErr != nil {
		t.Errorf("got %d of %d bytes: %v, %v", len(answer), len(sent), err, readErr)
	}
}

func TestTheFirstReadHasTheNodesReason(t *testing.T) {
	conn, _ := dialNode(t, func(_, problems httpstream.Stream) { _, _ = io.WriteString(problems, "connection refused") })
	if _, err := io.ReadAll(conn); err == nil || err.Error() != "connection refused" {
		t.Errorf("got %v", err)
	}
}

func TestCloseEndsASessionWithUnreadData(t *testing.T) {
	conn, ended := dialNode(t, func(data, _ httpstream.Stream) {
		for range 3 {
			_, _ = io.WriteString(data, "x")
		}
		<-t.Context().Done()
	})
	if _, err := conn.Read(make([]byte, 1)); err != nil {
		t.Fatal(err)
	}
	_ = conn.Close()
	<-ended
	if _, err := io.ReadAll(conn); !errors.Is(err, net.ErrClosed) {
		t.Errorf("a read after Close gave %v", err)
	}
}
