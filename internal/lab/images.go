package lab

import (
	"context"

	"github.com/rollcall/rollcall/internal/lab/install"
)

// node returns nil if the cluster takes no images from this machine. The target's are then left for its nodes to pull.
func (l *Lab) node() install.Node {
	node, _ := l.cluster.(install.Node)
	return node
}

func (l *Lab) buildImages(ctx context.Context) error {
	for _, image := range l.config.Target.Images {
		if l.node() == nil || !image.Built() {
			continue
		}
		if err := l.node().Build(ctx, image.Names, image.Dockerfile, image.Context); err != nil {
			return err
		}
	}
	return nil
}

func (l *Lab) provideImages(ctx context.Context) error {
	if l.node() == nil {
		return nil
	}
	for _, image := range l.config.Target.Images {
		for _, name := range image.Names {
			if err := l.node().Provide(ctx, name); err != nil {
				return err
			}
		}
	}
	return nil
}
