package tap_test

import (
	"bytes"
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"sync"
	"testing"
	"time"

	. "github.com/onsi/gomega"
	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/apimachinery/pkg/runtime"
	"k8s.io/apimachinery/pkg/runtime/serializer/streaming"
	"k8s.io/client-go/kubernetes"
	"k8s.io/client-go/kubernetes/scheme"
	"k8s.io/client-go/rest"

	"github.com/rollcall/rollcall/internal/lab/tap"
)

var formats = []string{runtime.ContentTypeJSON, runtime.ContentTypeProtobuf}

// rig is a tap in front of a server that stands for the API server.
type rig struct {
	*WithT
	tap    *tap.Tap
	access *rest.Config

	mu       sync.Mutex
	requests []*http.Request
	writes   []tap.Write
}

func newRig(t *testing.T, decision tap.Decision, answer http.HandlerFunc) *rig {
	r := &rig{WithT: NewWithT(t)}
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, request *http.Request) {
		r.mu.Lock()
		r.requests = append(r.requests, request)
		r.mu.Unlock()
		answer(w, request)
	}))
	t.Cleanup(server.Close)
	var err error
	r.tap, err = tap.Start(&rest.Config{Host: server.URL, BearerToken: "ours"})
	r.Expect(err).NotTo(HaveOccurred())
	t.Cleanup(func() { _ = r.tap.Close() })
	r.tap.Decide(func(w tap.Write) tap.Decision {
		r.mu.Lock()
		defer r.mu.Unlock()
		w.By = nil
		r.writes = append(r.writes, w)
		return decision
	})
	r.access, err = r.tap.Admit("controller", "")
	r.Expect(err).NotTo(HaveOccurred())
	return r
}

func (r *rig) client(format string) kubernetes.Interface {
	config := rest.CopyConfig(r.access)
	config.ContentType, config.QPS = format, -1
	return kubernetes.NewForConfigOrDie(config)
}

func succeed(w http.ResponseWriter, _ *http.Request) {
	w.Header().Set("Content-Type", runtime.ContentTypeJSON)
	fmt.Fprint(w, "{}")
}

func TestAWriteIsToldWithoutItsContent(t *testing.T) {
	for _, format := range formats {
		r := newRig(t, tap.Decision{}, succeed)
		core := r.client(format).CoreV1()
		options := metav1.DeleteOptions{GracePeriodSeconds: new(int64(0)), Preconditions: metav1.NewUIDPreconditions("uid")}
		r.Expect(core.Pods("case").Delete(t.Context(), "web-2", options)).To(Succeed())
		_, _ = core.Secrets("case").Create(t.Context(), &corev1.Secret{ObjectMeta: metav1.ObjectMeta{Name: "key"}, StringData: map[string]string{"a": "hunter2"}}, metav1.CreateOptions{})
		_, _ = core.Pods("case").UpdateStatus(t.Context(), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{Name: "web-1", ResourceVersion: "7"}}, metav1.UpdateOptions{})
		_ = core.Pods("case").Delete(t.Context(), "web-0", metav1.DeleteOptions{DryRun: []string{metav1.DryRunAll}})
		_, _ = core.Pods("case").Get(t.Context(), "web-0", metav1.GetOptions{})
		r.Expect(r.writes).To(Equal([]tap.Write{
			{Verb: "delete", Resource: "pods", Namespace: "case", Name: "web-2", Grace: new(int64(0)), IfUID: "uid"},
			{Verb: "create", Resource: "secrets", Namespace: "case", Name: "key"},
			{Verb: "update", Resource: "pods/status", Namespace: "case", Name: "web-1", IfVersion: "7"},
		}), format)
		r.Expect(r.requests).To(HaveLen(5))
		r.Expect(r.requests[0].Header).To(And(HaveKeyWithValue("Impersonate-User", ConsistOf("rollcall:controller")), HaveKeyWithValue("Content-Type", ConsistOf(format))))
	}
}

func TestOnlyThisTapsOwnCredentialsGetIn(t *testing.T) {
	r, other := newRig(t, tap.Decision{}, succeed), newRig(t, tap.Decision{}, succeed)
	r.Expect(r.access.Host).To(HavePrefix("https://127.0.0.1:"))
	for _, credentials := range []*rest.Config{{BearerToken: "ours"}, other.access} {
		config := rest.CopyConfig(credentials)
		config.Host, config.CAData = r.access.Host, r.access.CAData
		r.Expect(kubernetes.NewForConfigOrDie(config).CoreV1().Pods("case").Delete(t.Context(), "web-0", metav1.DeleteOptions{})).NotTo(Succeed())
	}
	r.Expect(r.requests).To(BeEmpty())
}

func TestWhatBecomesOfADisturbedWrite(t *testing.T) {
	noAnswer := func(err error) bool { return err != nil && apierrors.ReasonForError(err) == metav1.StatusReasonUnknown }
	for _, test := range []struct {
		decision tap.Decision
		applied  int
		is       func(error) bool
	}{
		{tap.Decision{Refuse: http.StatusConflict}, 0, apierrors.IsConflict},
		{tap.Decision{Refuse: http.StatusTooManyRequests}, 0, apierrors.IsTooManyRequests},
		{tap.Decision{Refuse: http.StatusInternalServerError}, 0, apierrors.IsInternalError},
		{tap.Decision{Drop: true}, 0, noAnswer},
		{tap.Decision{LoseReply: true}, 1, noAnswer},
	} {
		r := newRig(t, test.decision, succeed)
		err := r.client(runtime.ContentTypeJSON).CoreV1().RESTClient().Delete().Namespace("case").Resource("pods").Name("web-0").MaxRetries(0).Do(t.Context()).Error()
		r.Expect(err).To(Satisfy(test.is), "%+v", test.decision)
		r.Expect(r.requests).To(HaveLen(test.applied))
	}
}

// events encodes a watch of pods with these versions, as an API server does.
func events(g Gomega, format string, versions ...string) []byte {
	info, _ := runtime.SerializerInfoForMediaType(scheme.Codecs.SupportedMediaTypes(), format)
	var all bytes.Buffer
	encoder := streaming.NewEncoder(info.StreamSerializer.NewFrameWriter(&all), info.StreamSerializer)
	for _, version := range versions {
		pod, err := runtime.Encode(scheme.Codecs.EncoderForVersion(info.Serializer, corev1.SchemeGroupVersion), &corev1.Pod{ObjectMeta: metav1.ObjectMeta{ResourceVersion: version}})
		g.Expect(err).NotTo(HaveOccurred())
		g.Expect(encoder.Encode(&metav1.WatchEvent{Type: "ADDED", Object: runtime.RawExtension{Raw: pod}})).To(Succeed())
	}
	return all.Bytes()
}

func TestAHeldWatchArrivesLateAndUnchanged(t *testing.T) {
	for _, format := range formats {
		sent := events(NewWithT(t), format, "11", "12")
		r := newRig(t, tap.Decision{}, func(w http.ResponseWriter, _ *http.Request) {
			w.Header().Set("Content-Type", format+";stream=watch")
			w.(http.Flusher).Flush()
			_, _ = w.Write(sent)
		})
		actor, got := r.tap.Actor("controller"), make(chan []byte, 1)
		release := actor.Hold("pods", 0)
		go func() {
			stream, err := r.client(format).CoreV1().RESTClient().Get().Resource("pods").Param("watch", "true").Stream(t.Context())
			if err == nil {
				all, _ := io.ReadAll(stream)
				got <- all
			}
		}()
		r.Consistently(got, 150*time.Millisecond).ShouldNot(Receive())
		held := time.Now()
		release()
		r.Eventually(got, 10*time.Second).Should(Receive(Equal(sent)))
		r.Expect([]uint64{actor.Delivered("pods", held), actor.Delivered("pods", time.Now())}).To(Equal([]uint64{0, 12}), format)
	}
}

func TestOnlyAListThatAcceptsAnyVersionGetsAnOlderOne(t *testing.T) {
	r := newRig(t, tap.Decision{}, succeed)
	actor, pods := r.tap.Actor("controller"), r.client(runtime.ContentTypeJSON).CoreV1().Pods("")
	release := actor.Hold("pods", 40)
	_, _ = pods.List(t.Context(), metav1.ListOptions{})
	r.Expect(actor.AcceptsOlder("pods")).To(BeFalse())
	_, _ = pods.List(t.Context(), metav1.ListOptions{ResourceVersion: "0", Limit: 500})
	release()
	_, _ = pods.List(t.Context(), metav1.ListOptions{ResourceVersion: "0"})
	r.Expect(actor.AcceptsOlder("pods")).To(BeTrue())
	r.Expect(r.requests).To(HaveExactElements(HaveField("URL.RawQuery", ""),
		HaveField("URL.RawQuery", "resourceVersion=40&resourceVersionMatch=Exact"), HaveField("URL.RawQuery", "resourceVersion=0")))
}
