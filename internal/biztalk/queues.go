package biztalk

import (
	"strings"

	"github.com/postroom-io/postroom/internal/wording"
)

// broker returns the amqp section for a queue. Service Bus speaks AMQP itself;
// MSMQ does not, so its queues move to a broker that a person has to name.
func broker(s settings, e endpoint) (c section, address string) {
	p := s.port
	if strings.HasPrefix(strings.ToLower(e.adapter), "wcf-") {
		readWCF(s, true, true)
		p.note("its messages are now plain documents, with no SOAP envelope")
	}
	s.refuse(security, "useAuthentication", "encryptionAlgorithm", "certificateThumbprint")
	s.ignore("queue", "transactional", "recoverable") // ours are always both
	if e.is("SB-Messaging") {
		awaitSwitch(p)
		parts := urlParts().FindStringSubmatch(e.address)
		address = strings.Trim(parts[4], "/")
		s.ignore("UseSasAuthentication")
		name := s.value("SharedAccessKeyName")
		if name == "" {
			name = s.secret(p, "", "shared access key name")
		}
		url := "amqps://" + name + ":" + s.secret(p, s.written("SharedAccessKey"), "shared access key") + "@" + s.expression(p, parts[3])
		return sectionOf("url", url, "address", s.expression(p, address)), "amqps://" + parts[3] + "/" + address
	}
	p.await(remoteAddress, "it arrives stopped: move its queue, and the programs that use it, from MSMQ to an AMQP broker, and check address")
	address = "/queues/" + s.respelled(p, wording.BaseName(e.address), "queue", func(path string) string { return strings.ToLower(wording.BaseName(path)) })
	return sectionOf("url", s.shared(p, "AMQP_URL", "the address of the broker, as amqps://user:password@host"), "address", s.expression(p, address)), "amqp " + address
}

func (*importer) queueReceive(l *location, s settings, e endpoint) {
	c, address := broker(s, e)
	c.put("properties", []string{}) // or else senders could steer the routing, as they could not in BizTalk
	c.set("ordered", s.flag("serialProcessing", false) || s.flag("OrderedProcessing", false))
	l.receiveBy("amqp", c)
	l.Now = address
}

func (*importer) queueSend(_ *sendPort, s settings, e endpoint) (entry, string) {
	c, address := broker(s, e)
	c.put("properties", []string{})
	return entry{"amqp", c}, address
}
