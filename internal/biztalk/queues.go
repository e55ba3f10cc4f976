package biztalk

import (
	"net/url"
	"slices"
	"strings"
)

// broker returns the amqp section for a queue. Service Bus speaks AMQP itself;
// MSMQ does not, so its queues move to a broker that a person has to name.
func (im *importer) broker(s settings, e endpoint) (c section, address string) {
	p := s.port
	if strings.HasPrefix(strings.ToLower(e.adapter), "wcf-") {
		readWCF(s, true, true)
		p.note("its messages are now plain documents, with no SOAP envelope")
	}
	s.refuse(security, "useAuthentication", "encryptionAlgorithm", "certificateThumbprint")
	s.ignore("queue", "transactional", "recoverable") // ours are always both
	if e.is("SB-Messaging") {
		return serviceBus(s, e)
	}
	p.await(remoteAddress, "it arrives stopped: move its queue, and the programs that use it, from MSMQ to an AMQP broker, and check address")
	address = "/queues/" + im.queueName(p, e.address)
	return sectionOf("url", s.shared(p, "AMQP_URL", "the address of the broker, as amqps://user:password@host"), "address", s.expression(p, address)), "amqp " + address
}

func serviceBus(s settings, e endpoint) (c section, address string) {
	p := s.port
	awaitSwitch(p)
	parts := urlParts().FindStringSubmatch(e.address)
	address = strings.Trim(parts[4], "/")
	s.ignore("UseSasAuthentication")
	name := s.inURL(s.written("SharedAccessKeyName"), "shared access key name")
	if name == "" {
		name = s.secret(p, "", "shared access key name")
	}
	broker := "amqps://" + name + ":" + s.secret(p, s.written("SharedAccessKey"), "shared access key") + "@" + s.expression(p, parts[3])
	return sectionOf("url", broker, "address", s.expression(p, address)), "amqps://" + parts[3] + "/" + address
}

// msmqAddress matches the machine and the queue in a path, a direct format name or a net.msmq address.
var msmqAddress = pattern(`(?is)^(?:formatname:)?(?:direct=\w+:|net\.msmq:)?/*([^\\/]*)[\\/](?:msmq[\\/])?(?:private\$?[\\/])?(.*)$`)

// splitQueue gives no machine for BizTalk's own.
func splitQueue(address string) (machine, name string) {
	parts := msmqAddress().FindStringSubmatch(address)
	if parts == nil {
		return "", address
	} else if parts[1] == "." || strings.EqualFold(parts[1], "localhost") {
		return "", parts[2]
	}
	return parts[1], parts[2]
}

// queueName spells an MSMQ queue for RabbitMQ. Queues that were apart stay
// apart, or else a location would take what was sent to another machine.
func (im *importer) queueName(p *Port, address string) string {
	if strings.Contains(strings.ToLower(address), ",direct=") {
		p.lack(adapterFeature, "it sends to several queues at once; give each a send port of its own")
	}
	spell := func(name string) string { return url.PathEscape(strings.ToLower(name)) }
	if isPlaceholder(address) {
		return im.respelled(p, address, "queue", func(value string) string {
			_, name := splitQueue(value)
			return spell(name)
		})
	}
	machine, name := splitQueue(address)
	hasNamesake := slices.ContainsFunc(im.source.bindings.endpoints(), func(e endpoint) bool {
		otherMachine, otherName := splitQueue(e.address)
		isQueue := e.is("MSMQ") || strings.HasPrefix(strings.ToLower(e.address), "net.msmq:")
		return isQueue && strings.EqualFold(otherName, name) && !strings.EqualFold(otherMachine, machine)
	})
	if hasNamesake && machine != "" {
		p.note("its queue's name now starts with %s, since another machine has a queue of the same name; if the two are one, remove that", machine)
		name = machine + "." + name
	}
	return im.respelled(p, name, "queue", spell)
}

func (im *importer) queueReceive(l *location, s settings, e endpoint) {
	c, address := im.broker(s, e)
	s.refuse(adapterFeature, "IsSessionful")
	c.put("properties", []string{}) // or else senders could steer the routing, as they could not in BizTalk
	c.set("ordered", s.flag("serialProcessing", false) || s.flag("OrderedProcessing", false))
	l.receiveBy("amqp", c)
	l.Now = address
}

func (im *importer) queueSend(_ *sendPort, s settings, e endpoint) (entry, string) {
	c, address := im.broker(s, e)
	c.put("properties", []string{})
	return entry{"amqp", c}, address
}
