package testkit

import (
	"context"
	"crypto/rand"
	"fmt"
	"io"
	"net/url"
	"strconv"
	"strings"
	"sync"
	"time"

	"github.com/Azure/go-amqp"
)

// Queue is a durable queue on RabbitMQ, with a client that is not Postroom. Its methods panic if the broker fails.
type Queue struct {
	// Address is /queues/NAME.
	Address string

	session    *amqp.Session
	connection io.Closer
	sender     *amqp.Sender

	mu       sync.Mutex
	requests *amqp.Sender
	answers  *amqp.Receiver
}

// URL reaches the broker at host:port, which may be that of a Relay.
func (*RabbitMQ) URL(hostPort string) string {
	return (&url.URL{Scheme: "amqp", User: url.UserPassword("postroom", RabbitMQPassword), Host: hostPort}).String()
}

// NewQueue declares a queue with arguments such as x-max-length, or none. The caller must Close it.
func (r *RabbitMQ) NewQueue(arguments map[string]any) *Queue {
	const management = "/management"
	ctx, paired := context.Background(), map[string]any{"paired": true}
	q := &Queue{Address: "/queues/" + rand.Text()}
	q.session, q.connection = r.Session()
	settled := amqp.SenderSettleModeSettled.Ptr()
	// This comes first, as its credit must reach the broker before any request does.
	q.answers = must(q.session.NewReceiver(ctx, management, &amqp.ReceiverOptions{
		Name: management, TargetAddress: management, Properties: paired, RequestedSenderSettleMode: settled, Credit: 100,
	}))
	q.requests = must(q.session.NewSender(ctx, management, &amqp.SenderOptions{
		Name: management, SourceAddress: management, Properties: paired, SettlementMode: settled,
	}))
	_, err := q.ask("PUT", map[string]any{"durable": true, "arguments": arguments})
	if err != nil && strings.Contains(err.Error(), "insufficient credit") { // the client gives it in the background
		q.connection.Close()
		return r.NewQueue(arguments)
	}
	must(0, err)
	q.sender = must(q.session.NewSender(ctx, q.Address, nil))
	return q
}

func (q *Queue) manage(method string, body any) map[string]any { return must(q.ask(method, body)) }

func (q *Queue) ask(method string, body any) (map[string]any, error) {
	q.mu.Lock()
	defer q.mu.Unlock()
	ctx, cancel := context.WithTimeout(context.Background(), time.Minute)
	defer cancel()
	err := q.requests.Send(ctx, &amqp.Message{
		Properties: &amqp.MessageProperties{MessageID: rand.Text(), To: &q.Address, Subject: &method, ReplyTo: new("$me")}, Value: body,
	}, nil)
	if err != nil {
		return nil, err
	}
	answer, err := q.answers.Receive(ctx, nil)
	if err != nil {
		return nil, err
	}
	described, ok := answer.Value.(map[string]any)
	if !ok {
		return nil, fmt.Errorf("%s %s: %v", method, q.Address, answer.Value)
	}
	return described, nil
}

// Close deletes the queue.
func (q *Queue) Close() {
	q.sender.Close(context.Background())
	q.manage("DELETE", amqp.Null{})
	q.connection.Close()
}

// Put sends messages as durable ones, and returns once the broker has them all.
func (q *Queue) Put(messages ...*amqp.Message) {
	var receipts []amqp.SendReceipt
	for _, m := range messages {
		m.Header = &amqp.MessageHeader{Durable: true, Priority: 4}
		receipts = append(receipts, must(q.sender.SendWithReceipt(context.Background(), m, nil)))
	}
	for _, receipt := range receipts {
		if _, accepted := must(receipt.Wait(context.Background())).(*amqp.StateAccepted); !accepted {
			panic(q.Address + " did not accept a message")
		}
	}
}

// Ready counts the messages that wait. It leaves out those that a consumer holds and has not accepted.
func (q *Queue) Ready() int { return q.count("message_count") }

// Consumers counts the links that read the queue. With none, Ready counts every message.
func (q *Queue) Consumers() int { return q.count("consumer_count") }

func (q *Queue) count(what string) int {
	return must(strconv.Atoi(fmt.Sprint(q.manage("GET", amqp.Null{})[what])))
}

// Take receives and accepts all that is Ready.
func (q *Queue) Take() []*amqp.Message {
	messages := make([]*amqp.Message, q.Ready())
	if len(messages) == 0 {
		return nil
	}
	ctx := context.Background()
	receiver := must(q.session.NewReceiver(ctx, q.Address, &amqp.ReceiverOptions{Credit: -1}))
	defer receiver.Close(ctx)
	// Credit for more than that would bring messages after the link has closed.
	const window, step = 2048, 256 // as Postroom has it
	credited := 0
	for i := range messages {
		if goal := min(i+window, len(messages)); i%step == 0 && goal > credited {
			must(0, receiver.IssueCredit(uint32(goal-credited)))
			credited = goal
		}
		messages[i] = must(receiver.Receive(ctx, nil))
		must(0, receiver.AcceptMessage(ctx, messages[i]))
	}
	return messages
}
