package service

import (
	"cmp"
	"context"
	"errors"
	"os"
	"slices"

	"golang.org/x/sys/windows/svc"
	"golang.org/x/sys/windows/svc/eventlog"
)

// Run is the body of the process that Windows starts.
func Run(name string, work Work) error {
	events, err := eventlog.Open(title(name))
	if err != nil {
		return err
	}
	defer events.Close()
	return svc.Run(name, handler{work, eventWriter{events}})
}

type handler struct {
	work Work
	log  eventWriter
}

// Execute counts as running from the first, except in a trial. Windows restarts
// only what has run, and a store may not be there yet when the machine starts.
func (h handler) Execute(args []string, requests <-chan svc.ChangeRequest, status chan<- svc.Status) (isOwnCode bool, exitCode uint32) {
	const accepted = svc.AcceptStop | svc.AcceptShutdown
	inTrial := slices.Contains(args[1:], trial)
	if inTrial {
		status <- svc.Status{State: svc.StartPending, Accepts: accepted, WaitHint: uint32(longestWait.Milliseconds())}
	} else {
		status <- svc.Status{State: svc.Running, Accepts: accepted}
	}
	ctx, stop := context.WithCancel(context.Background())
	defer stop()
	started, ended := make(chan struct{}), make(chan error)
	go func() { ended <- h.work(ctx, h.log, func() { started <- struct{}{} }) }()
	for {
		select {
		case <-started:
			if inTrial = false; ctx.Err() == nil {
				status <- svc.Status{State: svc.Running, Accepts: accepted}
			}
		case request := <-requests:
			if request.Cmd == svc.Interrogate {
				status <- request.CurrentStatus
			} else {
				status <- svc.Status{State: svc.StopPending, WaitHint: uint32(longestWait.Milliseconds())}
				stop()
			}
		case err := <-ended:
			if ctx.Err() == nil && !inTrial {
				h.log.fail(cmp.Or(err, errors.New("the engine stopped unasked")))
				os.Exit(2) // Windows restarts only a service that ends without saying that it has stopped
			}
			if err != nil {
				h.log.fail(err)
				return true, 2
			}
			return false, 0
		}
	}
}
