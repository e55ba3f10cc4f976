package smtp

import (
	"fmt"
	"net/mail"
	"regexp"
	"strings"
	"time"

	"github.com/postroom-io/postroom/internal/adapter"
	"github.com/postroom-io/postroom/internal/wording"
)

// recipient is a fixed address, or else the templates for one.
type recipient struct {
	fixed *mail.Address
	// name is filled in apart from address, so that a value such as "Smith, John" stays a name. It may be nil.
	name, address *adapter.Template
}

// parseRecipients reads one entry of to or cc.
func parseRecipients(text string, setup adapter.Setup) (all []recipient, _ error) {
	whole, err := adapter.ParseTemplate(text, setup)
	if err != nil {
		return nil, err
	} else if whole.Literal() != text {
		r, err := parseRecipientTemplate(text, setup)
		return []recipient{r}, err
	}
	addresses, err := mail.ParseAddressList(text)
	if err != nil { // Outlook and BizTalk part addresses with semicolons
		addresses, err = mail.ParseAddressList(strings.ReplaceAll(text, ";", ","))
	}
	if err != nil || len(addresses) == 0 {
		return nil, fmt.Errorf("%q is not an address; list them as in [a@example.com, b@example.com]", text)
	}
	for _, address := range addresses {
		all = append(all, recipient{fixed: address})
	}
	return all, nil
}

func parseRecipientTemplate(text string, setup adapter.Setup) (r recipient, err error) {
	address := text
	if parts := regexp.MustCompile(`^\s*(?:"([^"\\]*)"|([^",;<]*?))\s*<([^<>]*)>\s*$`).FindStringSubmatch(text); parts != nil {
		if r.name, err = adapter.ParseTemplate(parts[1]+parts[2], setup); err != nil {
			return r, err
		}
		address = parts[3]
	}
	if strings.ContainsAny(address, ",;") {
		return r, fmt.Errorf("%q has a property, and so must be one recipient; give each its own entry, and put a name that has a comma in double quotes", text)
	}
	r.address, err = adapter.ParseTemplate(address, setup)
	return r, err
}

// addresses leaves out a name whose property is missing, since the mail can go without it.
func addresses(recipients []recipient, m *adapter.Outbound, now time.Time) (all []*mail.Address, _ error) {
	for _, r := range recipients {
		if r.fixed != nil {
			all = append(all, r.fixed)
			continue
		}
		text, complete := r.address.Expand(m, now, asItIs)
		if !complete {
			return nil, fmt.Errorf("the message has no value for the recipient %s; promote one, or keep such messages out with the port's filter", text)
		}
		address, err := mail.ParseAddress(text)
		if err != nil {
			return nil, fmt.Errorf("the recipient %s is not one mail address; correct the port's to and cc, or the value that they name", wording.Quote(text))
		}
		if r.name != nil {
			if name, complete := r.name.Expand(m, now, asItIs); complete {
				address.Name = name
			}
		}
		address.Name = oneLine(address.Name)
		all = append(all, address)
	}
	return all, nil
}
