// Package tap is a proxy between the controllers under test and the API server. It tells who wrote what, and what each
// had been sent. On request it loses a reply, refuses a write or holds a watch back. All else passes through unchanged.
package tap

import (
	"cmp"
	"crypto/tls"
	"crypto/x509"
	"crypto/x509/pkix"
	"errors"
	"io"
	"log"
	"net"
	"net/http"
	"net/http/httputil"
	"sync"
	"time"

	authorizationclient "k8s.io/client-go/kubernetes/typed/authorization/v1"
	"k8s.io/client-go/rest"

	"github.com/rollcall/rollcall/internal/host/pki"
)

const loopback = "127.0.0.1"

// Tap listens on loopback, and serves only the actors that it has admitted.
type Tap struct {
	upstream  *rest.Config
	authority *pki.Authority
	server    *http.Server
	address   string

	mu       sync.Mutex
	actors   map[string]*Actor
	decide   func(Write) Decision
	activity Activity
}

// Start opens a tap on the cluster. upstream must be allowed to impersonate. The caller must Close the tap.
func Start(upstream *rest.Config) (*Tap, error) {
	authority, err := pki.NewAuthority()
	if err != nil {
		return nil, err
	}
	serving, err := authority.Issue(pkix.Name{CommonName: "rollcall-tap"}, loopback)
	if err != nil {
		return nil, err
	}
	certificate, err := tls.X509KeyPair(serving.Cert, serving.Key)
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", net.JoinHostPort(loopback, "0"))
	if err != nil {
		return nil, err
	}
	clients := x509.NewCertPool()
	clients.AppendCertsFromPEM(authority.Cert)
	t := &Tap{
		upstream: upstream, authority: authority, address: "https://" + listener.Addr().String(), actors: map[string]*Actor{},
	}
	t.server = &http.Server{
		Handler: http.HandlerFunc(t.serve), ReadHeaderTimeout: time.Minute, ErrorLog: quiet,
		TLSConfig: &tls.Config{
			Certificates: []tls.Certificate{certificate}, ClientCAs: clients, ClientAuth: tls.RequireAndVerifyClientCert,
		},
		// A controller may have a watch open for every kind that there is.
		HTTP2: &http.HTTP2Config{MaxConcurrentStreams: 1000},
	}
	go func() { _ = t.server.ServeTLS(listener, "", "") }()
	return t, nil
}

// quiet drops what net/http would print about each connection of a controller that is killed.
var quiet = log.New(io.Discard, "", 0)

// Close ends every connection.
func (t *Tap) Close() error { return t.server.Close() }

// Decide sets who is asked about each write.
func (t *Tap) Decide(decide func(Write) Decision) {
	t.mu.Lock()
	defer t.mu.Unlock()
	t.decide = decide
}

// Actor returns the actor with this name, or nil.
func (t *Tap) Actor(name string) *Actor {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.actors[name]
}

// Admit returns a program's way in. The API server takes it for user, or for an administrator of its own name if that is empty.
func (t *Tap) Admit(name, user string) (*rest.Config, error) { return t.admit(name, name, user) }

// AdmitCopy is Admit for one of several processes of a program, each of which is sent its own events. dismiss ends its access.
func (t *Tap) AdmitCopy(name, copyName, user string) (_ *rest.Config, dismiss func(), _ error) {
	access, err := t.admit(copyName, name, user)
	return access, func() {
		t.mu.Lock()
		defer t.mu.Unlock()
		delete(t.actors, copyName)
	}, err
}

// admit knows the actor by key from then on.
func (t *Tap) admit(key, name, user string) (*rest.Config, error) {
	upstream := rest.CopyConfig(t.upstream)
	upstream.DisableCompression, upstream.Impersonate = true, rest.ImpersonationConfig{UserName: cmp.Or(user, "rollcall:"+name)}
	if user == "" {
		upstream.Impersonate.Groups = []string{"system:masters"}
	}
	a := &Actor{Name: name, feeds: map[string]*feed{}}
	if user != "" {
		reviewing := rest.CopyConfig(upstream)
		reviewing.QPS = -1
		client, err := authorizationclient.NewForConfig(reviewing)
		if err != nil {
			return nil, err
		}
		a.reviews = client.SelfSubjectAccessReviews()
	}
	var plainErr, upgradingErr error
	a.plain, plainErr = a.proxy(upstream)
	// Only HTTP/1.1 can be upgraded, as exec and port-forward need.
	upstream.NextProtos = []string{"http/1.1"}
	a.upgrading, upgradingErr = a.proxy(upstream)
	pair, err := t.authority.IssueRSA(pkix.Name{CommonName: key})
	if err := errors.Join(plainErr, upgradingErr, err); err != nil {
		return nil, err
	}
	t.mu.Lock()
	defer t.mu.Unlock()
	t.actors[key] = a
	return &rest.Config{
		Host: t.address, TLSClientConfig: rest.TLSClientConfig{CAData: t.authority.Cert, CertData: pair.Cert, KeyData: pair.Key},
	}, nil
}

func (t *Tap) serve(w http.ResponseWriter, r *http.Request) {
	t.mu.Lock()
	a, decide := t.actors[r.TLS.PeerCertificates[0].Subject.CommonName], t.decide
	t.mu.Unlock()
	// The certificate says who this is. A token that the program has found elsewhere must not.
	r.Header.Del("Authorization")
	// Over loopback, compression would only cost time.
	r.Header.Del("Accept-Encoding")
	switch c := parse(r); {
	case a == nil:
		http.Error(w, "the tap does not know this program", http.StatusUnauthorized)
	case a.refusesImpersonation(w, r):
	case r.Header.Get("Upgrade") != "" && c.verb == "watch":
		a.upgrading.ServeHTTP(w, a.withStream(r, c.resource))
	case r.Header.Get("Upgrade") != "":
		a.upgrading.ServeHTTP(w, r)
	case c.writes && decide != nil:
		a.write(w, r, c, func(write Write) Decision { return t.noteActivity(write, decide(write)) })
	default:
		a.read(w, r, c)
	}
}

func (a *Actor) proxy(upstream *rest.Config) (*httputil.ReverseProxy, error) {
	transport, err := rest.TransportFor(upstream)
	if err != nil {
		return nil, err
	}
	server, _, err := rest.DefaultServerUrlFor(upstream)
	return &httputil.ReverseProxy{
		Rewrite: func(r *httputil.ProxyRequest) { r.SetURL(server) }, Transport: transport, ErrorLog: quiet,
		BufferPool: &buffers{},
		ModifyResponse: func(answer *http.Response) error {
			if answer.StatusCode == http.StatusForbidden {
				a.noteDenial(answer)
			}
			if see, wanted := answer.Request.Context().Value(onAnswer{}).(func(*http.Response) error); wanted {
				return see(answer)
			}
			return nil
		},
		// Without the tap, the program would have lost its connection.
		ErrorHandler: func(http.ResponseWriter, *http.Request, error) { panic(http.ErrAbortHandler) },
	}, err
}

// onAnswer is the key, in a request's context, of a function that sees the API server's answer first.
// If it fails, the program gets none.
type onAnswer struct{}

// buffers spares the proxy a new buffer for each answer.
type buffers struct{ pool sync.Pool }

func (b *buffers) Put(buffer []byte) { b.pool.Put(&buffer) }

func (b *buffers) Get() []byte {
	if buffer, reused := b.pool.Get().(*[]byte); reused {
		return *buffer
	}
	return make([]byte, 32<<10)
}
