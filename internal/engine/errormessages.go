package engine

import (
	"errors"

	"github.com/postroom-io/postroom/internal/box"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/route"
)

// report is the error message for a delivery that was given up, and its subscribers.
type report struct {
	failed  *box.Delivery
	message *message.Message
	ports   []string
}

// reports visits error messages until that fails. It gives the same ones each time.
type reports func(visit func(report) error) error

// routeFailures turns suspensions into error messages where a port subscribes
// to those, and returns the publications that settling will commit. Whatever
// cannot be published stays suspended.
func (a *attempt) routeFailures() (publications []*box.Publication) {
	if len(a.toReport) == 0 {
		return nil
	}
	publish := func(some reports) error {
		publication, err := a.publishReports(some)
		if publication != nil {
			publications = append(publications, publication)
		}
		return err
	}
	var err error
	if all := a.reportsFor(a.port.engine.plan.Load().receiver.Router); a.settings.Batch != nil {
		// A batch has no bound, and only within one publication does memory stay flat.
		err = publish(all)
	} else {
		err = all(func(r report) error { return publish(func(visit func(report) error) error { return visit(r) }) })
	}
	if err != nil {
		a.port.engine.log.Error("cannot publish error messages, so the messages are suspended", "port", a.port.name, "error", err)
	}
	return publications
}

func (a *attempt) reportsFor(router *route.Router) reports {
	return func(visit func(report) error) error {
		for d, err := range a.claim.Deliveries(a.port.life.record) {
			if _, damaged := errors.AsType[*message.Failure](err); damaged {
				continue
			} else if err != nil {
				return err
			}
			failure := a.toReport[d.ID()]
			if failure == nil {
				continue
			}
			m := route.ErrorMessageOnSending(&d.Message, failure, a.port.name, a.port.transportOf(d).config)
			if ports := router.Route(nil, m); len(ports) > 0 {
				if err := visit(report{d, m, ports}); err != nil {
					return err
				}
			}
		}
		return nil
	}
}

// publishReports makes one interchange of the error messages, and marks their
// deliveries once it is ready to commit. The publication may come with an error.
func (a *attempt) publishReports(each reports) (*box.Publication, error) {
	intake := box.Intake{ErrorMessages: true}
	err := each(func(r report) error {
		if intake.Found++; intake.Found == 1 {
			intake.Interchange, intake.Port, intake.Source = r.message.Interchange, r.failed.ReceivePort, r.failed.Source
		} else if r.failed.Source != intake.Source {
			intake.Source = "batch " + a.claim.Batch.String()
		}
		return nil
	})
	if err != nil || intake.Found == 0 {
		return nil, err
	}
	publication, added := a.port.engine.node.Begin(a.port.life.record, intake), 0
	err = each(func(r report) error {
		added++
		r.message.Interchange, r.message.Sequence = intake.Interchange, added
		return publication.AddStream(r.message, r.failed.Open(a.port.life.record), r.ports)
	})
	if err == nil {
		err = publication.Finish()
	}
	if err != nil {
		return publication, err
	}
	return publication, each(func(r report) error {
		failure := a.toReport[r.failed.ID()]
		a.claim.Mark(r.failed, a.tellingCaller(r.failed, box.RouteFailure(failure, publication), failure))
		a.outcomes.suspended, a.outcomes.routed = a.outcomes.suspended-1, a.outcomes.routed+1
		return nil
	})
}
