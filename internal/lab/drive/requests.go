package drive

import (
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	apierrors "k8s.io/apimachinery/pkg/api/errors"
	"k8s.io/apimachinery/pkg/api/meta"
	"k8s.io/apimachinery/pkg/runtime/schema"
)

const (
	// refusalWindow is how long an API must go on refusing. A webhook may refuse for a moment while its cache catches up.
	refusalWindow = 8 * time.Second
	// failureWindow is how long a request may go on failing for any other cause.
	failureWindow = 40 * time.Second
)

type unsupportedError struct{ error }

func (e unsupportedError) Unwrap() error { return e.error }

// Unsupported returns an error which says that the target or the cluster lacks something, not that the experiment failed.
func Unsupported(format string, args ...any) error {
	return unsupportedError{fmt.Errorf(format, args...)}
}

// IsUnsupported reports whether err came from Unsupported.
func IsUnsupported(err error) bool {
	_, is := errors.AsType[unsupportedError](err)
	return is
}

// persist repeats a request until it succeeds, or has plainly failed for good.
func (d *Driver) persist(ctx context.Context, doing string, request func(context.Context) error) error {
	began := time.Now()
	var refusing time.Duration
	for delay := 50 * time.Millisecond; ; delay = min(2*delay, time.Second) {
		attempt, cancel := context.WithTimeout(ctx, failureWindow)
		err := request(attempt)
		cancel()
		switch {
		case err == nil:
			return nil
		case ctx.Err() != nil:
			return context.Cause(ctx)
		case !refused(err):
			refusing = 0
		case !d.stalled():
			refusing += delay
		}
		if refusing > refusalWindow || lacksPermission(err) || time.Since(began) > failureWindow && (!refused(err) || time.Since(began) > d.Patience) {
			return fmt.Errorf("%s: %w", doing, err)
		}
		if err := pause(ctx, delay); err != nil {
			return err
		}
	}
}

// refused reports whether the API understood the request and will not have it.
func refused(err error) bool {
	if err == nil || lacksPermission(err) {
		return false
	}
	if strings.Contains(err.Error(), "failed calling webhook") || strings.Contains(err.Error(), "conversion webhook") {
		return false
	}
	return apierrors.IsInvalid(err) || apierrors.IsBadRequest(err) || apierrors.IsForbidden(err) || strings.Contains(err.Error(), "denied the request")
}

func lacksPermission(err error) bool {
	return apierrors.IsUnauthorized(err) || apierrors.IsForbidden(err) && strings.Contains(err.Error(), `" cannot `)
}

func ignoreExists(err error) error {
	if apierrors.IsAlreadyExists(err) {
		return nil
	}
	return err
}

func ignoreMissing(err error) error {
	if apierrors.IsNotFound(err) {
		return nil
	}
	return err
}

// mapping finds the resource of a kind. Discovery trails a new CRD by a moment.
func (d *Driver) mapping(ctx context.Context, kind schema.GroupVersionKind) (*meta.RESTMapping, error) {
	const discoveryLag = 5 * time.Second
	var mapping *meta.RESTMapping
	began := time.Now()
	err := d.persist(ctx, "looking up "+kind.Kind, func(context.Context) (err error) {
		if mapping, err = d.mapper.RESTMapping(kind.GroupKind(), kind.Version); meta.IsNoMatchError(err) && time.Since(began) > discoveryLag {
			return nil
		}
		return err
	})
	if err == nil && mapping == nil {
		err = fmt.Errorf("the cluster does not serve %s in %s; do the target's manifests have its CRD?", kind.Kind, kind.GroupVersion())
	}
	return mapping, err
}
