package main

import (
	"context"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strings"
	"time"
)

// door is where ctrldev is answered. On a shared cluster, others can forward a port to it too.
type door struct{ address, lock string }

func (d door) serve(ctx context.Context, handler http.Handler) error {
	server := &http.Server{Addr: d.address, ReadHeaderTimeout: time.Minute, Handler: http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		key := strings.TrimPrefix(r.Header.Get("Authorization"), "Bearer ")
		// The lock is no secret, so the time that this takes tells nothing.
		if fmt.Sprintf("%x", sha256.Sum256([]byte(key))) != d.lock {
			http.Error(w, "this pod answers only the ctrldev that made it", http.StatusUnauthorized)
			return
		}
		handler.ServeHTTP(w, r)
	})}
	context.AfterFunc(ctx, func() { _ = server.Close() })
	if err := server.ListenAndServe(); ctx.Err() == nil {
		return err
	}
	return nil
}

// takeOver answers a request, and returns its connection. The client sends nothing more until it has that answer.
func takeOver(w http.ResponseWriter) (net.Conn, error) {
	conn, _, err := http.NewResponseController(w).Hijack()
	if err == nil {
		_, _ = io.WriteString(conn, "HTTP/1.1 200 OK\r\n\r\n") // a failure shows on the next use
	}
	return conn, err
}

// splice joins a request's connection to another, until both have ended.
func splice(w http.ResponseWriter, other net.Conn) error {
	defer func() { _ = other.Close() }()
	conn, err := takeOver(w)
	if err != nil {
		return err
	}
	defer func() { _ = conn.Close() }()
	done := make(chan struct{})
	pass := func(to, from net.Conn) {
		if _, err := io.Copy(to, from); err != nil || to.(interface{ CloseWrite() error }).CloseWrite() != nil {
			_ = to.Close()
		}
		done <- struct{}{}
	}
	go pass(conn, other)
	go pass(other, conn)
	<-done
	<-done
	return nil
}

func action(do func(http.ResponseWriter, *http.Request) error) http.HandlerFunc {
	return func(w http.ResponseWriter, r *http.Request) {
		if err := do(w, r); errors.Is(err, errOtherBase) {
			http.Error(w, err.Error(), http.StatusConflict)
		} else if err != nil {
			http.Error(w, err.Error(), http.StatusInternalServerError)
		}
	}
}
