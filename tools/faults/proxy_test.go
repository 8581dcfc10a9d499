//go:build conformance && linux

package faults

import (
	"bufio"
	"bytes"
	"context"
	"encoding/binary"
	"io"
	"net"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
)

// request is what a process is about to send to Postgres or S3.
type request struct {
	from *process
	// verb is an HTTP method, or else "SQL" or "COMMIT".
	verb string
	// text is a path and the start of the body, a statement, or all the statements
	// of the transaction that is to commit.
	text string
}

// interference is what a proxy does with a request in place of passing it on.
type interference struct {
	// before is called first. after is called once the server has answered, and that
	// answer is then lost.
	before, after func(from *process)
	// drop breaks the connection, and full has S3 say that it has no room. silent
	// puts after off until the sender has hung up.
	drop, full, silent bool
}

type trap struct {
	matches func(request) bool
	interference
	// lasting keeps it set after it has sprung.
	lasting bool
	sprung  chan struct{}
}

// traps are those that are set, in all the proxies.
type traps struct {
	mu  sync.Mutex
	set []*trap
}

// lay sets a trap, and waits until it has sprung.
func (ts *traps) lay(ctx context.Context, t *trap) error {
	t.sprung = make(chan struct{}, 1)
	ts.mu.Lock()
	ts.set = append(ts.set, t)
	ts.mu.Unlock()
	select {
	case <-t.sprung:
		return nil
	case <-ctx.Done():
		ts.lift(t)
		return context.Cause(ctx)
	}
}

func (ts *traps) lift(t *trap) {
	ts.mu.Lock()
	defer ts.mu.Unlock()
	ts.set = slices.DeleteFunc(ts.set, func(other *trap) bool { return other == t })
}

// spring returns what is to become of a request, having called any before.
func (ts *traps) spring(r request) interference {
	ts.mu.Lock()
	i := slices.IndexFunc(ts.set, func(t *trap) bool { return t.matches(r) })
	if i < 0 {
		ts.mu.Unlock()
		return interference{}
	}
	t := ts.set[i]
	if !t.lasting {
		ts.set = slices.Delete(ts.set, i, i+1)
	}
	ts.mu.Unlock()
	if t.before != nil {
		t.before(r.from)
	}
	select {
	case t.sprung <- struct{}{}:
	default: // a lasting trap has told already
	}
	return t.interference
}

// proxyS3 returns the address of one process's way to S3.
func (r *rig) proxyS3(from func() *process) string {
	const shown = 300 // enough for a Delta commit's operation
	transport := &http.Transport{DisableCompression: true, MaxIdleConnsPerHost: 16}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, in *http.Request) {
		body, err := io.ReadAll(in.Body)
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		how := r.traps.spring(request{from(), in.Method, in.URL.Path + " " + string(body[:min(len(body), shown)])})
		if how.drop {
			panic(http.ErrAbortHandler)
		} else if how.full {
			http.Error(w, "<Error><Code>InsufficientStorage</Code><Message>The store is full</Message></Error>", http.StatusInsufficientStorage)
			return
		}
		out := in.Clone(context.WithoutCancel(in.Context())) // keeps the Host, which is signed
		out.RequestURI, out.URL.Scheme, out.URL.Host, out.Body = "", "http", r.s3Address, http.NoBody
		if len(body) > 0 {
			out.Body = io.NopCloser(bytes.NewReader(body))
		}
		answer, err := transport.RoundTrip(out)
		if err != nil {
			panic(http.ErrAbortHandler)
		}
		defer answer.Body.Close()
		if how.silent {
			<-in.Context().Done()
		}
		if how.after != nil {
			how.after(from())
			panic(http.ErrAbortHandler)
		}
		for name, values := range answer.Header {
			w.Header()[name] = values
		}
		w.WriteHeader(answer.StatusCode)
		if _, err := io.Copy(w, answer.Body); err != nil {
			panic(http.ErrAbortHandler)
		}
	}))
	r.Cleanup(server.Close)
	return server.Listener.Addr().String()
}

// proxyPostgres returns the address of one process's way to the catalog database.
func (r *rig) proxyPostgres(from func() *process) string {
	listener, err := net.Listen("tcp", loopback+":0")
	must(r.T, err)
	r.Cleanup(func() { listener.Close() })
	go func() {
		for client, err := listener.Accept(); err == nil; client, err = listener.Accept() {
			if server, err := net.Dial("tcp", r.postgresAddress); err == nil {
				s := &session{traps: &r.traps, from: from, client: client, server: server, prepared: map[string]string{}, hungUp: make(chan struct{})}
				go s.relayRequests()
				go s.relayAnswers()
			} else {
				client.Close()
			}
		}
	}()
	return listener.Addr().String()
}

// session is one connection to Postgres, without TLS.
type session struct {
	traps          *traps
	from           func() *process
	client, server net.Conn
	prepared       map[string]string
	transaction    []string
	// atAnswer, once set, takes effect in place of passing the next answer on.
	atAnswer atomic.Pointer[interference]
	hungUp   chan struct{}
}

func (s *session) relayAnswers() {
	defer s.client.Close()
	for buffer := make([]byte, 16<<10); ; {
		n, err := s.server.Read(buffer)
		if how := s.atAnswer.Load(); how != nil {
			if how.silent {
				<-s.hungUp
			}
			how.after(s.from())
			return
		}
		if _, failed := s.client.Write(buffer[:n]); err != nil || failed != nil {
			return
		}
	}
}

func (s *session) relayRequests() {
	defer close(s.hungUp)
	defer s.server.Close()
	in, out := bufio.NewReader(s.client), bufio.NewWriter(s.server)
	for tag := 0; ; tag = 1 { // only the first message has no tag before its length
		header, err := in.Peek(tag + 4)
		if err != nil {
			return
		}
		message := make([]byte, tag+int(binary.BigEndian.Uint32(header[tag:])))
		if _, err := io.ReadFull(in, message); err != nil {
			return
		}
		if message[0] == 'X' { // Terminate
			return
		}
		if sent, ok := s.follow(message); ok {
			how := s.traps.spring(sent)
			if how.drop {
				return
			} else if how.after != nil {
				s.atAnswer.Store(&how)
			}
		}
		if _, err := out.Write(message); err != nil || in.Buffered() == 0 && out.Flush() != nil {
			return
		}
	}
}

// follow keeps track of the statements, and reports whether a message runs one.
func (s *session) follow(message []byte) (request, bool) {
	field := func(i int) string { return string(bytes.SplitN(message[5:], []byte{0}, i+2)[i]) }
	var statement string
	switch message[0] {
	case 'P': // Parse has a name and its SQL
		s.prepared[field(0)] = field(1)
		return request{}, false
	case 'B': // Bind has a portal and a statement's name
		statement = s.prepared[field(1)]
	case 'Q':
		statement = field(0)
	default:
		return request{}, false
	}
	switch {
	case strings.HasPrefix(statement, "begin"):
		s.transaction = []string{statement}
	case statement == "commit":
		defer func() { s.transaction = nil }()
		return request{s.from(), "COMMIT", strings.Join(s.transaction, "\n")}, true
	case s.transaction != nil:
		s.transaction = append(s.transaction, statement)
	}
	return request{s.from(), "SQL", statement}, true
}
