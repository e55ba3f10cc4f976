package cli

import (
	"context"
	"fmt"
	"io"
	"log/slog"
	"net"

	"github.com/postroom-io/postroom/internal/config"
	"github.com/postroom-io/postroom/internal/console"
	"github.com/postroom-io/postroom/internal/engine"
	"github.com/postroom-io/postroom/internal/ops"
)

// shortestRemoteToken is the least length of a token that other machines can try to guess.
const shortestRemoteToken = 16

// startConsole serves the console until stop is called.
func startConsole(e *engine.Engine, address string, log *slog.Logger, stderr io.Writer) (stop func(), err error) {
	tokens, err := console.EnsureTokens(e.App())
	if err != nil {
		return nil, err
	}
	listener, err := net.Listen("tcp", address)
	if err != nil && address == config.DefaultConsole {
		// Nobody chose this address, so a second application on the machine should still run.
		log.Warn("the console's usual address is taken, so it uses a free port; choose one with `console` in the configuration", "error", err)
		listener, err = net.Listen("tcp", "127.0.0.1:0")
	}
	if err != nil {
		return nil, fmt.Errorf("starting the console: %w; choose another address with --console, or turn it off with --console off", err)
	}
	bound := listener.Addr().(*net.TCPAddr)
	reachable := !bound.IP.IsLoopback() || len(e.App().ConsoleHosts) > 0
	if reachable && min(len(tokens.Operator), len(tokens.ReadOnly)) < shortestRemoteToken {
		listener.Close()
		return nil, fmt.Errorf("other machines can reach the console, so its tokens need at least %d characters; lengthen %s and %s, or unset them",
			shortestRemoteToken, console.TokenVariable, console.ReadTokenVariable)
	}
	if !bound.IP.IsLoopback() {
		log.Warn("other machines can reach the console, and it does not encrypt; put a TLS proxy before it", "address", address)
	}
	// The link holds the token, so it goes to a person's screen and never to a log.
	if isTerminal(stderr) {
		fmt.Fprintf(stderr, "\n  Sign in to the console: %s\n\n", console.SignInLink(console.URL(bound), tokens.Operator, actor()))
	}
	withdraw := console.Announce(e.App(), console.URL(bound))
	log.Info("console listening", "url", console.URL(bound), "sign_in", "run `postroom token`")

	c := &console.Console{
		Engine: e, Operator: ops.New(e.Store(), e.App), Sessions: e.Store(),
		Tokens: tokens, Address: address, Version: buildVersion(), Log: log,
	}
	ctx, cancel := context.WithCancel(context.Background())
	stopped := make(chan struct{})
	go func() {
		defer close(stopped)
		if err := c.Serve(ctx, listener); err != nil {
			log.Error("the console has stopped; messages still flow", "error", err)
		}
	}()
	return func() {
		withdraw()
		cancel()
		<-stopped
	}, nil
}
