// Package appclient runs a target's client in a pod. It keeps writing numbered records to the real application, and
// reads them back on request.
package appclient

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strconv"
	"strings"
	"sync/atomic"
	"time"

	corev1 "k8s.io/api/core/v1"
	apierrors "k8s.io/apimachinery/pkg/api/errors"
	metav1 "k8s.io/apimachinery/pkg/apis/meta/v1"
	"k8s.io/client-go/kubernetes/scheme"
	corev1client "k8s.io/client-go/kubernetes/typed/core/v1"
	"k8s.io/client-go/rest"
	"k8s.io/client-go/tools/remotecommand"
	ctrlclient "sigs.k8s.io/controller-runtime/pkg/client"

	"github.com/rollcall/rollcall/framework/target"
	"github.com/rollcall/rollcall/framework/timeline"
	"github.com/rollcall/rollcall/internal/lab/driver/apiclient"
	"github.com/rollcall/rollcall/internal/lab/driver/background"
	"github.com/rollcall/rollcall/internal/text/names"
	"github.com/rollcall/rollcall/internal/text/redact"
	"github.com/rollcall/rollcall/internal/workload"
)

const (
	// name is that of the client's pod, and of its copy of the Secret.
	name         = "rollcall-client"
	pollInterval = 500 * time.Millisecond
	readTimeout  = 30 * time.Second
	messageWidth = 300
)

// Client is the client of one case.
type Client struct {
	api    *apiclient.Client
	access *rest.Config
	spec   *target.Client
	// application is the case's namespace, and namespace the client's own.
	application, namespace string
	secrets                redact.Secrets
	// created says that the pod has been.
	created atomic.Bool
}

// New returns a client that has yet to start. It will run in namespace, and use the application in another.
func New(api *apiclient.Client, access *rest.Config, spec *target.Client, application, namespace string) *Client {
	return &Client{api: api, access: access, spec: spec, application: application, namespace: namespace}
}

func (c *Client) pods() corev1client.PodInterface { return c.api.Typed.CoreV1().Pods(c.namespace) }

// Observer takes in a write that has ended.
type Observer func(operation timeline.Operation, began, ended time.Time)

// Write starts the client's pod, and reports each of its writes. It returns only with why it cannot go on.
func (c *Client) Write(ctx context.Context, observe Observer) error {
	if err := c.copySecret(ctx); err != nil {
		return err
	}
	err := c.api.Retry(ctx, "creating its pod", func(ctx context.Context) error {
		_, err := c.pods().Create(ctx, newPod(c.spec, c.application), metav1.CreateOptions{})
		return ctrlclient.IgnoreAlreadyExists(err)
	})
	if err != nil {
		return err
	}
	c.created.Store(true)
	parser := &logParser{observe: func(operation timeline.Operation, began, ended time.Time) {
		operation.Message = c.quote(operation.Message)
		observe(operation, began, ended)
	}}
	for background.Sleep(ctx, pollInterval) == nil {
		// There is no log before the container starts, and the stream can break. The parser skips what it has had.
		stream, err := c.pods().GetLogs(name, &corev1.PodLogOptions{Follow: true, Timestamps: true}).Stream(ctx)
		if apierrors.IsForbidden(err) || apierrors.IsNotFound(err) {
			return err
		} else if err != nil {
			continue
		}
		err = parser.parse(stream)
		_ = stream.Close()
		if err != nil {
			return err
		}
		if pod, err := c.pods().Get(ctx, name, metav1.GetOptions{}); err == nil && pod.Status.Phase == corev1.PodFailed {
			state := workload.ReadPod(pod, time.Time{})
			return fmt.Errorf("its pod has ended (%s). Its image needs sh, sleep and timeout. %s", state.State, state.Message)
		}
	}
	return context.Cause(ctx)
}

// copySecret waits for the Secret, which the operator may have yet to make.
func (c *Client) copySecret(ctx context.Context) error {
	if c.spec.Secret == "" {
		return nil
	}
	core := c.api.Typed.CoreV1()
	for {
		original, err := core.Secrets(c.application).Get(ctx, c.spec.Secret, metav1.GetOptions{})
		if apierrors.IsForbidden(err) {
			return err
		} else if err == nil {
			copied := &corev1.Secret{
				TypeMeta: metav1.TypeMeta{APIVersion: "v1", Kind: "Secret"}, ObjectMeta: metav1.ObjectMeta{Name: name}, Data: original.Data,
			}
			c.secrets.Learn(copied)
			return c.api.Retry(ctx, "copying its Secret", func(ctx context.Context) error {
				_, err := core.Secrets(c.namespace).Create(ctx, copied, metav1.CreateOptions{})
				return ctrlclient.IgnoreAlreadyExists(err)
			})
		}
		if err := background.Sleep(ctx, pollInterval); err != nil {
			return err
		}
	}
}

// quote makes what a command has printed fit for a verdict.
func (c *Client) quote(output string) string {
	return names.Clip(strings.Join(strings.Fields(c.secrets.Text(output)), " "), messageWidth)
}

// Read returns the numbers of the records that the application has.
func (c *Client) Read(ctx context.Context) (records []int, _ error) {
	ctx, cancel := context.WithTimeout(ctx, readTimeout)
	defer cancel()
	options := &corev1.PodExecOptions{Command: []string{"sh", "-c", c.spec.Read}, Stdout: true, Stderr: true}
	request := c.api.Typed.CoreV1().RESTClient().Post().
		Namespace(c.namespace).Resource("pods").Name(name).SubResource("exec").VersionedParams(options, scheme.ParameterCodec)
	executor, err := remotecommand.NewWebSocketExecutor(c.access, "GET", request.URL().String())
	if err != nil {
		return nil, err
	}
	var stdout, stderr bytes.Buffer
	if err := executor.StreamWithContext(ctx, remotecommand.StreamOptions{Stdout: &stdout, Stderr: &stderr}); ctx.Err() != nil {
		// The buffers may still be written to.
		return nil, fmt.Errorf("it had no answer within %s", readTimeout)
	} else if err != nil {
		return nil, errors.New(c.quote(err.Error() + ": " + stderr.String()))
	}
	for word := range strings.FieldsSeq(stdout.String()) {
		record, err := strconv.Atoi(word)
		if err != nil {
			return nil, fmt.Errorf("it printed %q, which is not the number of a record", c.quote(word))
		}
		records = append(records, record)
	}
	return records, nil
}

// WhyNoWrite says in a sentence what has kept the client from getting a write acknowledged. last is its latest write.
func (c *Client) WhyNoWrite(ctx context.Context, last timeline.Operation) string {
	switch {
	case last.Result == timeline.Unknown:
		return fmt.Sprintf("Its last write had no answer within %s.", c.spec.WriteTimeout())
	case last.Result == timeline.Refused:
		return "Its last write was refused: " + last.Message
	case !c.created.Load():
		return fmt.Sprintf("It still waits for the Secret %s.", c.spec.Secret)
	}
	pod, err := c.pods().Get(ctx, name, metav1.GetOptions{})
	if err != nil {
		return fmt.Sprintf("It has made no write, and its pod cannot be read: %v.", err)
	}
	state := workload.ReadPod(pod, time.Time{})
	return strings.TrimSpace(fmt.Sprintf("It has made no write, and its pod is %s. %s", state.State, state.Message))
}

// Remove deletes the client's pod, which would otherwise go on writing in a namespace that is left for the cluster's end.
func (c *Client) Remove(ctx context.Context) { _ = c.pods().Delete(ctx, name, metav1.DeleteOptions{}) }
