package amqp_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"net"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	client "github.com/Azure/go-amqp"
	"go.uber.org/goleak"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/adapter/amqp"
	"github.com/postroom-io/postroom/internal/message"
	"github.com/postroom-io/postroom/internal/quantity"
	"github.com/postroom-io/postroom/internal/testkit"
	at "github.com/postroom-io/postroom/internal/testkit/adaptertest"
)

type testsWithBroker struct{ *testing.M }

func (m testsWithBroker) Run() int {
	defer testkit.CloseRabbitMQ()
	return m.M.Run()
}

func TestMain(m *testing.M) { goleak.VerifyTestMain(testsWithBroker{m}) }

// fixture is a new queue, which Postroom reaches through a relay.
type fixture struct {
	*testkit.Queue
	t      *testing.T
	broker *testkit.RabbitMQ
	relay  *testkit.Relay
	config amqp.Broker
}

func newFixture(t *testing.T, arguments map[string]any) *fixture {
	broker := testkit.SharedRabbitMQ(t)
	f := &fixture{Queue: broker.NewQueue(arguments), t: t, broker: broker, relay: testkit.StartRelay(t, broker.Address)}
	t.Cleanup(f.Close)
	f.config = amqp.Broker{URL: broker.URL(f.relay.Address), Node: f.Address}
	return f
}

func (f *fixture) sender() adapter.Sender {
	config := amqp.SendConfig{Broker: f.config}
	at.Prepare(f.t, &config)
	sender, err := config.NewSender(at.Env(f.t))
	if err != nil {
		f.t.Fatal(err)
	}
	f.t.Cleanup(func() { sender.Close() })
	return sender
}

func (f *fixture) receiver(config amqp.ReceiveConfig, health func(error)) adapter.Receiver {
	config.Broker = f.config
	at.Prepare(f.t, &config)
	env := at.Env(f.t)
	env.Health = health
	receiver, err := config.NewReceiver(env)
	if err != nil {
		f.t.Fatal(err)
	}
	return receiver
}

// awaitStored runs a receiver until it has been answered that often, and expects it to have emptied the queue.
func (f *fixture) awaitStored(config amqp.ReceiveConfig, store *at.Store, offers int) {
	f.t.Helper()
	stop := at.Run(f.t, f.receiver(config, nil), store.Sink)
	testkit.Eventually(f.t, "all are offered", func() bool { return store.Offers() >= offers })
	stop()
	f.expectLeft(0)
}

func (f *fixture) expectLeft(want int) {
	f.t.Helper()
	testkit.Eventually(f.t, fmt.Sprint("the queue has no consumer, and holds ", want), func() bool { return f.Consumers() == 0 && f.Ready() == want })
}

func text(body string, id any) *client.Message {
	return &client.Message{Data: [][]byte{[]byte(body)}, Properties: &client.MessageProperties{MessageID: id}}
}

func TestSharedSuite(t *testing.T) {
	for kind, section := range map[string]string{"classic": "data", "quorum": "value"} {
		arguments := map[string]any{"x-queue-type": kind}
		t.Run(kind+" queue and "+section+" section", func(t *testing.T) {
			at.SendSuite(t, func(t *testing.T) at.Destination {
				f, arrived := newFixture(t, arguments), ""
				return at.Destination{
					Config: &amqp.SendConfig{Broker: f.config, Section: section}, Ordered: true,
					Arrived: func() string {
						for _, m := range f.Take() {
							value, _ := m.Value.(string)
							arrived += map[string]string{"data": string(m.GetData()), "value": value}[section]
						}
						return arrived
					},
					Break: func() func() {
						f.relay.SetDown(true)
						return func() { f.relay.SetDown(false) }
					},
				}
			})
			at.ReceiveSuite(t, func(t *testing.T) at.Source {
				f := newFixture(t, arguments)
				return at.Source{Config: &amqp.ReceiveConfig{Broker: f.config}, Waiting: f.Ready, Offer: func(document string) {
					f.Put(map[string]*client.Message{"data": text(document, nil), "value": {Value: document}}[section])
				}}
			})
		})
	}
}

func TestLoggingIn(t *testing.T) {
	f := newFixture(t, nil)
	t.Setenv("PASSWORD", testkit.RabbitMQPassword)
	plain, secure, trusting := f.broker.Address, f.broker.TLSAddress, adapter.ClientTLS{CA: f.broker.Cert}
	for _, c := range []struct {
		url, address string
		tls          adapter.ClientTLS
		want         string
	}{
		{url: "amqp://postroom:${PASSWORD}@" + plain},
		{url: "amqp://postroom:${PASSWORD}@" + plain + "/%2F"},
		{url: "amqps://postroom:${PASSWORD}@" + secure, tls: trusting},
		{url: "amqps://" + secure, tls: adapter.ClientTLS{CA: f.broker.Cert, Cert: f.broker.Cert, Key: f.broker.Key}},
		{url: "amqps://postroom:${PASSWORD}@" + secure, want: "certificate"},
		{url: "amqp://postroom:${PASSWORD}@" + secure, want: "with TLS for amqps:// only"},
		{url: "amqp://postroom:s3cret@" + plain, want: "check the url's user, password"},
		{url: "amqp://" + plain, want: "check the url's user, password"},
		{url: "amqp://postroom:${PASSWORD}@" + plain + "/absent", want: "logging in"},
		{url: "amqp://postroom:${PASSWORD}@" + plain, address: "/queues/absent", want: "check that it exists"},
	} {
		if f.config = (amqp.Broker{URL: c.url, Node: c.address, TLS: c.tls}); c.address == "" {
			f.config.Node = f.Address
		}
		result := f.sender().Send(t.Context(), []adapter.Outbound{at.Message("<a/>")}, false)[0]
		got := fmt.Sprint(result.Err, result.Where)
		if want := map[bool]adapter.Status{true: adapter.Done, false: adapter.Retry}[c.want == ""]; result.Status != want ||
			!strings.Contains(got, c.want) || strings.Contains(got, "s3cret") {
			t.Errorf("%s: got %+v, want %q", c.url, result, c.want)
		}
	}
}

func TestWhatTheBrokerDoesNotTakeIsNotDelivered(t *testing.T) {
	f := newFixture(t, map[string]any{"x-max-length": int64(2), "x-overflow": "reject-publish"})
	sender := f.sender()
	large, nearly := at.Message(strings.Repeat("x", 5<<20)), at.Message(strings.Repeat("x", 4<<20-10))
	unsized := large
	unsized.Size = -1
	looping := at.Message("<a/>", message.AMQPHops.With("32"))
	at.Expect(t, sender.Send(t.Context(), []adapter.Outbound{large, unsized, nearly, looping, at.Message("<a/>", at.Region.With("\xff")), at.Message("1")}, false),
		adapter.Permanent, adapter.Permanent, adapter.Permanent, adapter.Permanent, adapter.Permanent, adapter.Done)
	at.Expect(t, sender.Send(t.Context(), []adapter.Outbound{at.Message("2"), at.Message("3"), at.Message("4")}, true), adapter.Done, adapter.Retry, adapter.Untried)
	f.expectLeft(2)

	f.config.Node = "/exchanges/amq.direct/unbound"
	at.Expect(t, f.sender().Send(t.Context(), []adapter.Outbound{at.Message("1")}, false), adapter.Retry)
}

func TestSendingOverABrokenConnection(t *testing.T) {
	f := newFixture(t, nil)
	f.config.Timeout = quantity.Duration(3 * time.Second)
	sender, batch := f.sender(), []adapter.Outbound{at.Message("1")}
	at.Expect(t, sender.Send(t.Context(), batch, false), adapter.Done)
	f.relay.SetDown(false)
	at.Expect(t, sender.Send(t.Context(), batch, false), adapter.Done) // an idle link that was closed costs no retry
	f.relay.Freeze(true)
	results := sender.Send(t.Context(), batch, false)
	if at.Expect(t, results, adapter.Retry); !strings.Contains(results[0].Err.Error(), "did not answer") {
		t.Error(results[0].Err)
	}
}

func TestMessageIDs(t *testing.T) {
	f := newFixture(t, nil)
	first, corrected := at.Message("1"), at.Message("2")
	resent := first
	corrected.ID, resent.Resends = first.ID, 1
	f.sender().Send(t.Context(), []adapter.Outbound{first, first, corrected, resent, at.Message("1")}, true)
	got, ids := f.Take(), map[any]bool{}
	for _, m := range got {
		if ids[m.Properties.MessageID] = true; !m.Header.Durable {
			t.Error("a message is not durable")
		}
	}
	if len(got) != 5 || len(ids) != 4 || got[0].Properties.MessageID != got[1].Properties.MessageID {
		t.Errorf("%d messages have the IDs %v", len(got), ids)
	}
}

func TestRepeatsArePublishedOnce(t *testing.T) {
	f, store := newFixture(t, nil), &at.Store{PassThrough: true}
	elsewhere := text("same", "a")
	elsewhere.ApplicationProperties = map[string]any{"Region": "north"}
	f.Put(text("same", "a"), text("same", "a"), text("other", "a"), text("same", "b"), elsewhere,
		text("binary", []byte{0xff, 0}), text("binary", []byte{0xff, 0}), text("nameless", nil), text("nameless", nil))
	f.awaitStored(amqp.ReceiveConfig{}, store, 9)
	store.Holds(t, "same", "other", "same", "same", "binary", "nameless", "nameless")
}

func TestAnAcceptanceThatIsLost(t *testing.T) {
	f, store := newFixture(t, nil), new(at.Store)
	var cut atomic.Bool
	store.AfterCommit = func(*adapter.Item) error {
		if !cut.Swap(true) {
			f.relay.SetDown(false)
		}
		return nil
	}
	f.Put(text("<a/>", "a"))
	f.awaitStored(amqp.ReceiveConfig{}, store, 2)
	store.Holds(t, "<a/>")
}

func TestAnOrderedLocation(t *testing.T) {
	f, store := newFixture(t, nil), &at.Store{PassThrough: true}
	var commits atomic.Int32
	store.BeforeCommit = func(*adapter.Item) error {
		if commits.Add(1) == 5 {
			return errors.New("the disk is full")
		}
		return nil
	}
	for n := range 40 {
		f.Put(text(fmt.Sprint(n), nil))
	}
	f.awaitStored(amqp.ReceiveConfig{Ordered: true}, store, 41)
	for n, got := range store.Received() {
		if got.Body != fmt.Sprint(n) {
			t.Fatalf("message %d is %s", n, got.Body)
		}
	}
}

func TestLargeMessagesWaitAtTheBroker(t *testing.T) {
	f, store := newFixture(t, nil), &at.Store{PassThrough: true}
	const count, size = 30, 3 << 20
	for range count {
		f.Put(text(strings.Repeat("x", size), nil))
	}
	var offered atomic.Int32
	held, release := context.WithCancel(t.Context())
	defer release()
	at.Run(t, f.receiver(amqp.ReceiveConfig{}, nil), func(ctx context.Context, item *adapter.Item) (adapter.Answer, error) {
		offered.Add(1)
		<-held.Done()
		item.Size = 1
		return store.Sink(ctx, item)
	})
	testkit.Eventually(t, "the limit is reached", func() bool { return offered.Load() >= 32<<20/size })
	if time.Sleep(time.Second); offered.Load() > count*2/3 {
		t.Errorf("%d messages are in memory", offered.Load())
	}
	release()
	testkit.Eventually(t, "all are stored", func() bool { return store.Offers() == count })
}

func TestAMessageThatBreaksTheLink(t *testing.T) {
	f, store := newFixture(t, nil), &at.Store{PassThrough: true}
	f.Put(text("1", nil), text("2", nil))
	putDecimal(t, f)
	var trouble atomic.Value
	stop := at.Run(t, f.receiver(amqp.ReceiveConfig{}, func(err error) { trouble.Store(fmt.Sprint(err)) }), store.Sink)
	testkit.Eventually(t, "only that message is left, and is reported", func() bool {
		return f.Ready() == 1 && store.Offers() >= 2 && strings.Contains(fmt.Sprint(trouble.Load()), "decimal128")
	})
	time.Sleep(time.Second)
	stop()
	if f.expectLeft(1); store.Offers() > 4 {
		t.Errorf("the messages before it were offered %d times", store.Offers())
	}
}

func putDecimal(t *testing.T, f *fixture) {
	socket, err := net.Dial("tcp", f.broker.Address)
	if err != nil {
		t.Fatal(err)
	}
	conn, err := client.NewConn(t.Context(), decimalWriter{socket}, &client.ConnOptions{SASLType: client.SASLTypePlain("postroom", testkit.RabbitMQPassword)})
	if err != nil {
		t.Fatal(err)
	}
	defer conn.Close()
	session, err := conn.NewSession(t.Context(), nil)
	if err != nil {
		t.Fatal(err)
	}
	sender, err := session.NewSender(t.Context(), f.Address, nil)
	if err != nil {
		t.Fatal(err)
	}
	m := text("3", nil)
	m.ApplicationProperties = map[string]any{"Price": client.UUID{}}
	if err := sender.Send(t.Context(), m, nil); err != nil {
		t.Fatal(err)
	}
}

// decimalWriter sends a decimal128, which the client can neither write nor read, in place of a UUID, which has its size.
type decimalWriter struct{ net.Conn }

func (w decimalWriter) Write(p []byte) (int, error) {
	return w.Conn.Write(bytes.Replace(p, []byte("Price\x98"), []byte("Price\x94"), 1))
}
